// Functions of one element, and Cast. Real functions compute in double, so one copy serves every type.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/elements.h"
#include "ops/shape_rules.h"

namespace lanewise {
namespace {

/// The real attributes of an activation.
struct Coefficients {
  double first = 0;
  double second = 0;
};

using RealFunction = double (*)(double);
using IntFunction = int64_t (*)(int64_t);

template <class Wide, class Function>
void map_elements(const OpCall& call, const Function& function) {
  const size_t count = call.output().count();
  Wide values[kRunLength];
  for (size_t first = 0; first < count; first += kRunLength) {
    const ElementRun run = run_of(first, std::min(kRunLength, count - first));
    read_run(call.input(0), run, values);
    for (size_t i = 0; i < run.count; ++i) values[i] = function(values[i]);
    write_run(call.output(), run, values);
  }
}

[[gnu::noinline]] void evaluate_unary(const OpCall& call, RealFunction real, IntFunction integer) {
  if (integer && !is_float(call.input(0).type)) return map_elements<int64_t>(call, integer);
  map_elements<double>(call, real);
}

void evaluate_activation(const OpCall& call, double (*function)(double, Coefficients), Coefficients coefficients) {
  map_elements<double>(call, [&](double x) { return function(x, coefficients); });
}

void sketch_real(const Sketch& sketch) {
  expect_real(sketch);
  sketch_like_input(sketch);
}

void sketch_test(const Sketch& sketch) {
  sketch.output().type = ElementType::kBool;
  sketch_real(sketch);
}

void sketch_cast(const Sketch& sketch) {
  const auto to = sketch.attributes().choice<ElementType>("to");
  if (to == ElementType::kNone || to > ElementType::kBool) fail(ErrorCode::kUnsupported, "it cannot cast to ", to);
  sketch.output().type = to;
  sketch_real(sketch);
}

constexpr OpDef elementwise(std::string_view name, void (*evaluate)(const OpCall&),
                            void (*sketch)(const Sketch&) = sketch_real) {
  return {.name = name, .sketch = sketch, .infer = infer_like_input, .evaluate = evaluate, .traits = kElementwise};
}

template <RealFunction Real, IntFunction Integer = nullptr>
void unary(const OpCall& call) {
  evaluate_unary(call, Real, Integer);
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double silu(double x) { return x * sigmoid(x); }
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::fabs(x))); }
double hard_swish(double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); }
double gelu(double x) { return 0.5 * x * (1 + std::erf(x / std::numbers::sqrt2)); }
double gelu_tanh(double x) {
  return 0.5 * x * (1 + std::tanh(std::numbers::sqrt2 * std::numbers::inv_sqrtpi * (x + 0.044715 * x * x * x)));
}
double reciprocal(double x) { return 1 / x; }
double negate(double x) { return -x; }
double sign(double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x); }
double is_nan(double x) { return std::isnan(x) ? 1 : 0; }
double is_zero(double x) { return x == 0 ? 1 : 0; }
double real_complement(double x) { return -1 - x; }

int64_t same(int64_t x) { return x; }
int64_t wrapping_negate(int64_t x) { return static_cast<int64_t>(0 - static_cast<uint64_t>(x)); }
int64_t wrapping_abs(int64_t x) { return x < 0 ? wrapping_negate(x) : x; }
int64_t complement(int64_t x) { return ~x; }

void evaluate_abs(const OpCall& call) {
  evaluate_unary(call, fabs, is_unsigned(call.input(0).type) ? same : wrapping_abs);
}

void evaluate_clip(const OpCall& call) {
  const Coefficients bounds{call.attributes().real("min", -INFINITY), call.attributes().real("max", INFINITY)};
  const auto clip = [](double x, Coefficients range) { return std::min(std::max(x, range.first), range.second); };
  const Tensor& input = call.input(0);
  if (is_float(input.type) || size_of(input.type) < 8) return evaluate_activation(call, clip, bounds);
  // A double cannot hold every 64-bit integer, so those within the bounds are copied.
  const Tensor& output = call.output();
  for (size_t i = 0, count = output.count(); i < count; ++i) {
    const double x = input.real_at(i);
    output.set_int(i, input.int_at(i));
    if (clip(x, bounds) != x) output.set_real(i, clip(x, bounds));
  }
}

void evaluate_hard_sigmoid(const OpCall& call) {
  evaluate_activation(call,
                      [](double x, Coefficients line) { return std::clamp(line.first * x + line.second, 0.0, 1.0); },
                      {call.attributes().real("alpha", 0.2), call.attributes().real("beta", 0.5)});
}

void evaluate_elu(const OpCall& call) {
  evaluate_activation(call, [](double x, Coefficients alpha) { return x < 0 ? alpha.first * std::expm1(x) : x; },
                      {call.attributes().real("alpha", 1)});
}

void evaluate_cast(const OpCall& call) { convert_elements(call.input(0), call.output()); }

constexpr OpDef kOps[] = {
    elementwise("Abs", evaluate_abs),
    elementwise("Acos", unary<acos>),
    elementwise("Acosh", unary<acosh>),
    elementwise("Asin", unary<asin>),
    elementwise("Asinh", unary<asinh>),
    elementwise("Atan", unary<atan>),
    elementwise("Atanh", unary<atanh>),
    elementwise("BitwiseNot", unary<real_complement, complement>),
    elementwise("Cast", evaluate_cast, sketch_cast),
    elementwise("Ceil", unary<ceil, same>),
    elementwise("Clip", evaluate_clip),
    elementwise("Cos", unary<cos>),
    elementwise("Cosh", unary<cosh>),
    elementwise("Elu", evaluate_elu),
    elementwise("Erf", unary<erf>),
    elementwise("Exp", unary<exp>),
    elementwise("Floor", unary<floor, same>),
    elementwise("Gelu", unary<gelu>),
    elementwise("GeluTanh", unary<gelu_tanh>),
    elementwise("HardSigmoid", evaluate_hard_sigmoid),
    elementwise("HardSwish", unary<hard_swish>),
    elementwise("IsNaN", unary<is_nan>, sketch_test),
    elementwise("Log", unary<log>),
    elementwise("Neg", unary<negate, wrapping_negate>),
    elementwise("Not", unary<is_zero>, sketch_test),
    elementwise("Reciprocal", unary<reciprocal>),
    elementwise("Round", unary<nearbyint, same>),
    elementwise("Sigmoid", unary<sigmoid>),
    elementwise("Sign", unary<sign>),
    elementwise("Silu", unary<silu>),
    elementwise("Sin", unary<sin>),
    elementwise("Sinh", unary<sinh>),
    elementwise("Softplus", unary<softplus>),
    elementwise("Sqrt", unary<sqrt>),
    elementwise("Tan", unary<tan>),
    elementwise("Tanh", unary<tanh>),
};

}  // namespace

std::span<const OpDef> unary_ops() { return kOps; }

}  // namespace lanewise

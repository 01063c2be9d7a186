// Functions of one element, and Cast. Real functions compute in double, so one copy serves every type.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/elements.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"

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
  const auto to = sketch.attributes()[attr::to];
  if (to == ElementType::kNone || to > ElementType::kBool) fail(ErrorCode::kUnsupported, "it cannot cast to ", to);
  sketch.output().type = to;
  sketch_real(sketch);
}

constexpr OpDef elementwise(OpRef op, void (*evaluate)(const OpCall&), void (*sketch)(const Sketch&) = sketch_real) {
  return {.type = op, .sketch = sketch, .infer = infer_like_input, .evaluate = evaluate};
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
/// musl gives numbers for some large negative arguments.
double area_cosine(double x) { return x < 1 ? NAN : std::acosh(x); }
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
  const Coefficients bounds{call.attributes()[attr::min], call.attributes()[attr::max]};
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
                      {call.attributes()[attr::slope], call.attributes()[attr::offset]});
}

void evaluate_elu(const OpCall& call) {
  evaluate_activation(call, [](double x, Coefficients alpha) { return x < 0 ? alpha.first * std::expm1(x) : x; },
                      {call.attributes()[attr::alpha]});
}

void evaluate_cast(const OpCall& call) { convert_elements(call.input(0), call.output()); }

constexpr OpDef kOps[] = {
    elementwise(ops::Abs, evaluate_abs),
    elementwise(ops::BitwiseNot, unary<real_complement, complement>),
    elementwise(ops::Cast, evaluate_cast, sketch_cast),
    elementwise(ops::Ceil, unary<ceil, same>),
    elementwise(ops::Clip, evaluate_clip),
    elementwise(ops::Exp, unary<exp>),
    elementwise(ops::Floor, unary<floor, same>),
    elementwise(ops::HardSigmoid, evaluate_hard_sigmoid),
    elementwise(ops::HardSwish, unary<hard_swish>),
    elementwise(ops::IsNaN, unary<is_nan>, sketch_test),
    elementwise(ops::Neg, unary<negate, wrapping_negate>),
    elementwise(ops::Not, unary<is_zero>, sketch_test),
    elementwise(ops::Reciprocal, unary<reciprocal>),
    elementwise(ops::Round, unary<nearbyint, same>),
    elementwise(ops::Sigmoid, unary<sigmoid>),
    elementwise(ops::Sign, unary<sign>),
    elementwise(ops::Silu, unary<silu>),
    elementwise(ops::Sqrt, unary<sqrt>),
};

/// A family of their own, because the C library's tables for them are large.
constexpr OpDef kLibraryOps[] = {
    elementwise(ops::Acos, unary<acos>), elementwise(ops::Acosh, unary<area_cosine>),
    elementwise(ops::Asin, unary<asin>), elementwise(ops::Asinh, unary<asinh>),
    elementwise(ops::Atan, unary<atan>), elementwise(ops::Atanh, unary<atanh>),
    elementwise(ops::Cos, unary<cos>),   elementwise(ops::Cosh, unary<cosh>),
    elementwise(ops::Elu, evaluate_elu), elementwise(ops::Erf, unary<erf>),
    elementwise(ops::Gelu, unary<gelu>), elementwise(ops::GeluTanh, unary<gelu_tanh>),
    elementwise(ops::Log, unary<log>),   elementwise(ops::Sin, unary<sin>),
    elementwise(ops::Sinh, unary<sinh>), elementwise(ops::Softplus, unary<softplus>),
    elementwise(ops::Tan, unary<tan>),   elementwise(ops::Tanh, unary<tanh>),
};

}  // namespace

std::span<const OpDef> unary_ops() { return kOps; }
std::span<const OpDef> transcendental_ops() { return kLibraryOps; }

}  // namespace lanewise

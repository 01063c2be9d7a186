// Elementwise operators that broadcast their inputs.

#include "ops/standard/arithmetic.h"

#include <algorithm>
#include <cmath>

#include "ops/shape_rules.h"
#include "ops/standard/ops.h"
#include "ops/strided.h"

namespace lanewise {
namespace {

/// A lambda with `auto` parameters, as all three forms of an `Arithmetic`.
template <class Function>
constexpr Arithmetic ordered(Function /*function*/) {
  return {[](double a, double b) { return static_cast<double>(Function{}(a, b)); },
          [](int64_t a, int64_t b) { return static_cast<int64_t>(Function{}(a, b)); },
          [](uint64_t a, uint64_t b) { return static_cast<uint64_t>(Function{}(a, b)); }};
}

/// The same for a function that ignores signs, whose integer form may then wrap around.
template <class Function>
constexpr int64_t wrapping(int64_t a, int64_t b) {
  return static_cast<int64_t>(Function{}(static_cast<uint64_t>(a), static_cast<uint64_t>(b)));
}

template <class Function>
constexpr Arithmetic modular(Function /*function*/) {
  return {[](double a, double b) { return static_cast<double>(Function{}(a, b)); }, wrapping<Function>};
}

template <class Function>
constexpr Arithmetic bitwise(Function /*function*/) {
  return {nullptr, wrapping<Function>};
}

template <class T>
T checked_divisor(T dividend, T divisor) {
  if (divisor == 0) fail(ErrorCode::kInvalidValue, "the integer ", dividend, " is divided by zero");
  return divisor;
}

// Dividing the lowest integer by -1 would trap.
int64_t quotient(int64_t a, int64_t b) {
  return b == -1 ? static_cast<int64_t>(0 - static_cast<uint64_t>(a)) : a / checked_divisor(a, b);
}
int64_t truncated_remainder(int64_t a, int64_t b) { return b == -1 ? 0 : a % checked_divisor(a, b); }
uint64_t natural_quotient(uint64_t a, uint64_t b) { return a / checked_divisor(a, b); }
uint64_t natural_remainder(uint64_t a, uint64_t b) { return a % checked_divisor(a, b); }

template <class T>
T with_sign_of(T divisor, T remainder) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

int64_t floored_quotient(int64_t a, int64_t b) {
  return quotient(a, b) - (truncated_remainder(a, b) != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return quotient(1, base);
  uint64_t result = 1;
  auto factor = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, factor *= factor) {
    if (bits & 1) result *= factor;
  }
  return static_cast<int64_t>(result);
}

template <class Wide, class Function>
void combine_as(const Function& function, const Tensor& a, const Tensor& b, const Tensor& output) {
  const Shape& shape = output.shape;
  for_each_run(shape, {broadcast_strides(a.shape, shape), broadcast_strides(b.shape, shape), shape.strides()},
               [&](const ElementRun* runs) {
                 Wide left[kRunLength];
                 Wide right[kRunLength];
                 read_run(a, runs[0], left);
                 read_run(b, runs[1], right);
                 for (size_t i = 0; i < runs[0].count; ++i) left[i] = function(left[i], right[i]);
                 write_run(output, runs[2], left);
               });
}

/// Batch normalisation is folded into weights by a product, and start-up waits for it.
void multiply_floats(const Tensor& a, const Tensor& b, const Tensor& output) {
  const Shape& shape = output.shape;
  for_each_run(shape, {broadcast_strides(a.shape, shape), broadcast_strides(b.shape, shape), shape.strides()},
               [&](const ElementRun* runs) {
                 const float* left = a.as<float>() + runs[0].first;
                 const float* right = b.as<float>() + runs[1].first;
                 float* result = output.as<float>() + runs[2].first;
                 for (size_t i = 0; i < runs[0].count; ++i)
                   result[i] = left[i * runs[0].step] * right[i * runs[1].step];
               });
}

constexpr Arithmetic kSubtraction = modular([](auto a, auto b) { return a - b; });
constexpr Arithmetic kDivision = {[](double a, double b) { return a / b; }, quotient, natural_quotient};
constexpr Arithmetic kFloorDivision = {[](double a, double b) { return std::floor(a / b); }, floored_quotient,
                                       natural_quotient};
constexpr Arithmetic kModulo = {[](double a, double b) { return with_sign_of(b, std::fmod(a, b)); },
                                [](int64_t a, int64_t b) { return with_sign_of(b, truncated_remainder(a, b)); },
                                natural_remainder};
constexpr Arithmetic kRemainder = {fmod, truncated_remainder, natural_remainder};
constexpr Arithmetic kPower = {[](double a, double b) { return b == 2 ? a * a : std::pow(a, b); }, integer_power};
constexpr Arithmetic kAngle = {atan2};
constexpr Arithmetic kLeak = {[](double x, double slope) { return x < 0 ? x * slope : x; },
                              [](int64_t x, int64_t slope) { return x < 0 ? kMultiplication.integer(x, slope) : x; },
                              [](uint64_t x, uint64_t /*slope*/) { return x; }};
constexpr Arithmetic kEqual = modular([](auto a, auto b) { return a == b; });
constexpr Arithmetic kLess = ordered([](auto a, auto b) { return a < b; });
constexpr Arithmetic kLessOrEqual = ordered([](auto a, auto b) { return a <= b; });
constexpr Arithmetic kAnd = bitwise([](auto a, auto b) { return a & b; });
constexpr Arithmetic kOr = bitwise([](auto a, auto b) { return a | b; });
constexpr Arithmetic kXor = bitwise([](auto a, auto b) { return a ^ b; });
constexpr Arithmetic kShiftLeft = bitwise([](auto a, auto b) { return b < 64 ? a << b : 0; });
constexpr Arithmetic kShiftRight = {nullptr, [](int64_t a, int64_t b) { return a >> std::min<uint64_t>(b, 63); },
                                    [](uint64_t a, uint64_t b) { return b < 64 ? a >> b : 0; }};

template <const Arithmetic& Function>
void evaluate(const OpCall& call) {
  combine(Function, call.input(0), call.input(1), call.output());
}

template <const Arithmetic& Function>
void evaluate_swapped(const OpCall& call) {
  combine(Function, call.input(1), call.input(0), call.output());
}

/// A float32 quotient can round up to the whole number that the exact one falls short of.
void evaluate_floor_div(const OpCall& call) {
  constexpr Arithmetic kNarrow = {[](double a, double b) -> double { return std::floor(static_cast<float>(a / b)); }};
  combine(call.output().type == ElementType::kFloat32 ? kNarrow : kFloorDivision, call.input(0), call.input(1),
          call.output());
}

/// Equal strings have equal ids.
void evaluate_equal(const OpCall& call) {
  const auto comparable = [](const Tensor& tensor) {
    return Tensor{tensor.type == ElementType::kString ? ElementType::kUint32 : tensor.type, tensor.shape, tensor.data};
  };
  combine(kEqual, comparable(call.input(0)), comparable(call.input(1)), call.output());
}

void evaluate_where(const OpCall& call) {
  const Tensor& condition = call.input(0);
  const Tensor& output = call.output();
  const Shape& shape = output.shape;
  const Tensor& if_true = call.input(1);
  copy_strided({call.input(2), broadcast_strides(call.input(2).shape, shape)}, output);
  for_each_run(shape,
               {broadcast_strides(condition.shape, shape), broadcast_strides(if_true.shape, shape), shape.strides()},
               [&](const ElementRun* runs) {
                 const uint8_t* flags = condition.as<uint8_t>() + runs[0].first;
                 for (size_t i = 0; i < runs[0].count; ++i) {
                   if (flags[i * runs[0].step] == 0) continue;
                   copy_elements(if_true, runs[1].first + i * runs[1].step, output, runs[2].first + i, 1);
                 }
               });
}

void infer_broadcast(const OpCall& call) {
  Shape shape;
  for (const Tensor* input : call.inputs) shape = broadcast(shape, input->shape);
  call.output().shape = shape;
}

void sketch_mixed_types(const Sketch& sketch) {
  expect_real(sketch);
  sketch_by_infer(sketch);
}

void sketch_same_types(const Sketch& sketch) {
  expect_type_of_first(sketch, {1});
  sketch_mixed_types(sketch);
}

void sketch_comparison(const Sketch& sketch) {
  sketch.output().type = ElementType::kBool;
  sketch_same_types(sketch);
}

void sketch_equal(const Sketch& sketch) {
  if (sketch.input(0).type != ElementType::kString) return sketch_comparison(sketch);
  expect_type_of_first(sketch, {1});
  sketch.output().type = ElementType::kBool;
  sketch_by_infer(sketch);
}

void sketch_bitwise(const Sketch& sketch) {
  const ElementType type = sketch.input(0).type;
  if (is_float(type)) fail(ErrorCode::kModelInvalid, "its inputs are ", type, ", but must be integers or bool");
  sketch_same_types(sketch);
}

void sketch_where(const Sketch& sketch) {
  expect_type(sketch, {0}, ElementType::kBool);
  expect_type(sketch, {2}, sketch.input(1).type);
  sketch.output().type = sketch.input(1).type;
  sketch_by_infer(sketch);
}

constexpr OpDef broadcasting(OpRef op, void (*evaluate)(const OpCall&),
                             void (*sketch)(const Sketch&) = sketch_same_types, int inputs = 2) {
  return {.type = op,
          .min_inputs = inputs,
          .max_inputs = inputs,
          .sketch = sketch,
          .infer = infer_broadcast,
          .evaluate = evaluate};
}

constexpr OpDef kOps[] = {
    broadcasting(ops::Add, evaluate<kAddition>),
    broadcasting(ops::Sub, evaluate<kSubtraction>),
    broadcasting(ops::Mul, evaluate<kMultiplication>),
    broadcasting(ops::Div, evaluate<kDivision>),
    broadcasting(ops::Min, evaluate<kMinimum>),
    broadcasting(ops::Max, evaluate<kMaximum>),
    broadcasting(ops::PRelu, evaluate<kLeak>),
    broadcasting(ops::Equal, evaluate_equal, sketch_equal),
    broadcasting(ops::Less, evaluate<kLess>, sketch_comparison),
    broadcasting(ops::LessOrEqual, evaluate<kLessOrEqual>, sketch_comparison),
    broadcasting(ops::Greater, evaluate_swapped<kLess>, sketch_comparison),
    broadcasting(ops::GreaterOrEqual, evaluate_swapped<kLessOrEqual>, sketch_comparison),
    broadcasting(ops::And, evaluate<kAnd>, sketch_bitwise),
    broadcasting(ops::Or, evaluate<kOr>, sketch_bitwise),
    broadcasting(ops::Xor, evaluate<kXor>, sketch_bitwise),
    broadcasting(ops::BitwiseAnd, evaluate<kAnd>, sketch_bitwise),
    broadcasting(ops::BitwiseOr, evaluate<kOr>, sketch_bitwise),
    broadcasting(ops::BitwiseXor, evaluate<kXor>, sketch_bitwise),
    broadcasting(ops::ShiftLeft, evaluate<kShiftLeft>, sketch_bitwise),
    broadcasting(ops::ShiftRight, evaluate<kShiftRight>, sketch_bitwise),
    broadcasting(ops::Where, evaluate_where, sketch_where, 3),
};

/// A family of their own, because the C library's tables for them are large.
constexpr OpDef kLibraryOps[] = {
    broadcasting(ops::FloorDiv, evaluate_floor_div), broadcasting(ops::Mod, evaluate<kModulo>),
    broadcasting(ops::Fmod, evaluate<kRemainder>),   broadcasting(ops::Pow, evaluate<kPower>, sketch_mixed_types),
    broadcasting(ops::Atan2, evaluate<kAngle>),
};

}  // namespace

constexpr Arithmetic kAddition = modular([](auto a, auto b) { return a + b; });
constexpr Arithmetic kMultiplication = modular([](auto a, auto b) { return a * b; });
constexpr Arithmetic kMinimum = ordered([](auto a, auto b) { return a < b || std::isnan(a) ? a : b; });
constexpr Arithmetic kMaximum = ordered([](auto a, auto b) { return a > b || std::isnan(a) ? a : b; });

void combine(const Arithmetic& function, const Tensor& a, const Tensor& b, const Tensor& output) {
  if (&function == &kMultiplication && a.type == ElementType::kFloat32 && b.type == a.type) {
    multiply_floats(a, b, output);
  } else if (is_float(a.type) || is_float(b.type) || !function.integer) {
    combine_as<double>(function.real, a, b, output);
  } else {
    combine_as<int64_t>([&](int64_t x, int64_t y) { return function.on_integers(a.type, x, y); }, a, b, output);
  }
}

void combine_one(const Arithmetic& function, const Tensor& target, size_t at, const Tensor& source, size_t from) {
  if (is_float(target.type)) {
    target.set_real(at, function.real(target.real_at(at), source.real_at(from)));
  } else {
    target.set_int(at, function.on_integers(target.type, target.int_at(at), source.int_at(from)));
  }
}

std::span<const OpDef> arithmetic_ops() { return kOps; }
std::span<const OpDef> power_and_remainder_ops() { return kLibraryOps; }

}  // namespace lanewise

#include <algorithm>
#include <cmath>

#include "formats/formulas.h"
#include "formats/tflite/mappings.h"
#include "ops/standard/ops.h"

namespace lanewise::tflite {
namespace {

using enum ElementType;

/// Arithmetic on int32 and int64 tensors takes no notice of a scale.
Term operand(const Operator& op, size_t index) {
  return size_of(op.input_info(index).type) >= 4 ? op.input(index) : op.real(index);
}

Term combine(const Operator& op, OpRef graph_op) { return emit(graph_op, {operand(op, 0), operand(op, 1)}); }

void map_unary(const Operator& op, OpRef graph_op) { op.set_output(emit(graph_op, {operand(op, 0)})); }

void map_binary(const Operator& op, OpRef graph_op) { op.set_output(combine(op, graph_op)); }

void map_arithmetic(const Operator& op, OpRef graph_op) {
  op.set_output(op.activate(combine(op, graph_op), op.activation(0)));
}

/// The one arithmetic operator that also takes complex numbers.
void map_mul(const Operator& op, OpRef graph_op) {
  if (op.input_info(0).type != kComplex64) return map_arithmetic(op, graph_op);
  const Term left = emit(ops::Bitcast, {op.input(0)}, {{attr::to, kFloat32}});
  const Term right = emit(ops::Bitcast, {op.input(1)}, {{attr::to, kFloat32}});
  const Term signs = cast(op.builder.ints({-1, 1}), kFloat32);
  const Term turned = flip(right, -1) * signs;
  const Term sum = slice(left, -1, 0, 1) * right + slice(left, -1, 1, 2) * turned;
  op.set_output(emit(ops::Bitcast, {sum}, {{attr::to, kComplex64}}));
}

void map_not_equal(const Operator& op, OpRef) { op.set_output(emit(ops::Not, {combine(op, ops::Equal)})); }

void map_squared_difference(const Operator& op, OpRef) {
  const Term difference = combine(op, ops::Sub);
  op.set_output(difference * difference);
}

void map_square(const Operator& op, OpRef) {
  const Term x = operand(op, 0);
  op.set_output(x * x);
}

void map_rsqrt(const Operator& op, OpRef) { op.set_output(emit(ops::Reciprocal, {emit(ops::Sqrt, {op.real(0)})})); }

void map_add_n(const Operator& op, OpRef) {
  Term sum = operand(op, 0);
  for (size_t i = 1; i < op.input_count(); ++i) sum = sum + operand(op, i);
  op.set_output(sum);
}

void map_relu(const Operator& op, OpRef) {
  if (op.type == "RELU_0_TO_1") return op.set_output(emit(ops::Clip, {op.real(0)}, {{attr::min, 0}, {attr::max, 1}}));
  const Activation activation = op.type == "RELU"    ? Activation::kRelu
                                : op.type == "RELU6" ? Activation::kRelu6
                                                     : Activation::kReluN1To1;
  op.set_output(op.activate(op.real(0), activation));
}

void map_leaky_relu(const Operator& op, OpRef) {
  op.set_output(with_number(ops::PRelu, op.real(0), op.options.scalar<float>(0)));
}

void map_elu(const Operator& op, OpRef) { op.set_output(emit(ops::Elu, {op.real(0)}, {{attr::alpha, 1.0}})); }

void map_gelu(const Operator& op, OpRef) { map_unary(op, op.options.flag(0) ? ops::GeluTanh : ops::Gelu); }

void map_right_shift(const Operator& op, OpRef) {
  const auto bits = 8 * static_cast<int64_t>(size_of(op.input_info(0).type));
  const Term count = emit(ops::Clip, {op.input(1)}, {{attr::min, 0}, {attr::max, bits - 1}});
  op.set_output(emit(ops::ShiftRight, {op.input(0), count}));
}

void map_select(const Operator& op, OpRef) {
  Term condition = op.input(0);
  // The first version lets a list of conditions choose whole rows.
  if (op.type == "SELECT" && op.rank(0) == 1 && op.rank(1) > 1) {
    Shape sizes = Shape::filled(op.rank(1), 1);
    sizes[0] = 0;
    condition = reshape_to(condition, sizes);
  }
  op.set_output(where(condition, op.input(1), op.input(2)));
}

/// QUANTIZE, and DEQUANTIZE from integers or float16: the types of the tensors say what to do.
void map_conversion(const Operator& op, OpRef) { op.set_output(op.real(0)); }

void map_cast(const Operator& op, OpRef) {
  TermBuilder& builder = op.builder;
  const ElementType to = op.output_info().type;
  Term x = op.input(0);
  if (x.type() == to) return op.set_output(x);
  if (x.type() == kComplex64) x = pick(emit(ops::Bitcast, {x}, {{attr::to, kFloat32}}), -1, 0);
  if (to != kComplex64) return op.set_output(cast(x, to));
  const Term real = unsqueeze(cast(x, kFloat32), {-1});
  const Term pairs = emit(ops::Pad, {real, builder.ints({0, 1}), Term{}, builder.ints({-1})});
  op.set_output(emit(ops::Bitcast, {pairs}, {{attr::to, kComplex64}}));
}

void map_bitcast(const Operator& op, OpRef) {
  op.set_output(emit(ops::Bitcast, {op.input(0)}, {{attr::to, op.output_info().type}}));
}

void map_fake_quant(const Operator& op, OpRef) {
  enum : uint8_t { kMin, kMax, kBits, kNarrowRange };
  const auto min = op.options.scalar<float>(kMin);
  const auto max = op.options.scalar<float>(kMax);
  const auto bits = op.options.scalar<int32_t>(kBits);
  if (!(min < max) || bits < 2 || bits > 16) {
    fail(ErrorCode::kModelInvalid, "it cannot spread ", bits, " bits over the range from ", min, " to ", max);
  }
  const float lowest = op.options.flag(kNarrowRange) ? 1 : 0;
  const auto highest = static_cast<float>((1 << bits) - 1);
  const float step = (max - min) / (highest - lowest);
  // The range moves a little, so that zero falls on a step.
  const float zero = std::round(std::clamp(lowest - min / step, lowest, highest));
  const float start = (lowest - zero) * step;
  const Term clipped = emit(ops::Clip, {op.real(0)}, {{attr::min, start}, {attr::max, (highest - zero) * step}});
  const Term steps = (clipped - start) / step;
  op.set_output(round_away(steps) * step + start);
}

/// The number of boundaries that each element has reached.
void map_bucketize(const Operator& op, OpRef) {
  TermBuilder& builder = op.builder;
  const std::vector<float> list = op.options.vector<float>(0);
  const Term boundaries = builder.constant(Tensor::copy_of(kFloat32, {std::ssize(list)}, list.data()));
  const Term x = unsqueeze(cast(op.input(0), kFloat64), {-1});
  const Term reached = emit(ops::Not, {emit(ops::Less, {x, cast(boundaries, kFloat64)})});
  op.set_output(emit(ops::ReduceSum, {cast(reached, kInt32), builder.ints({-1})}, {{attr::keepdims, false}}));
}

constexpr Mapping kMappings[] = {
    {"ABS", map_unary, ops::Abs},
    {"ADD", map_arithmetic, ops::Add},
    {"ADD_N", map_add_n},
    {"ATAN2", map_binary, ops::Atan2},
    {"BITCAST", map_bitcast},
    {"BITWISE_XOR", map_binary, ops::BitwiseXor},
    {"BUCKETIZE", map_bucketize},
    {"CAST", map_cast},
    {"CEIL", map_unary, ops::Ceil},
    {"COS", map_unary, ops::Cos},
    {"DEQUANTIZE", map_conversion},
    {"DIV", map_arithmetic, ops::Div},
    {"ELU", map_elu},
    {"EQUAL", map_binary, ops::Equal},
    {"EXP", map_unary, ops::Exp},
    {"FAKE_QUANT", map_fake_quant},
    {"FLOOR", map_unary, ops::Floor},
    {"FLOOR_DIV", map_binary, ops::FloorDiv},
    {"FLOOR_MOD", map_binary, ops::Mod},
    {"GELU", map_gelu},
    {"GREATER", map_binary, ops::Greater},
    {"GREATER_EQUAL", map_binary, ops::GreaterOrEqual},
    {"HARD_SWISH", map_unary, ops::HardSwish},
    {"LEAKY_RELU", map_leaky_relu},
    {"LESS", map_binary, ops::Less},
    {"LESS_EQUAL", map_binary, ops::LessOrEqual},
    {"LOG", map_unary, ops::Log},
    {"LOGICAL_AND", map_binary, ops::And},
    {"LOGICAL_NOT", map_unary, ops::Not},
    {"LOGICAL_OR", map_binary, ops::Or},
    {"LOGISTIC", map_unary, ops::Sigmoid},
    {"MAXIMUM", map_binary, ops::Max},
    {"MINIMUM", map_binary, ops::Min},
    {"MUL", map_mul, ops::Mul},
    {"NEG", map_unary, ops::Neg},
    {"NOT_EQUAL", map_not_equal},
    {"POW", map_binary, ops::Pow},
    {"PRELU", map_binary, ops::PRelu},
    {"QUANTIZE", map_conversion},
    {"RELU", map_relu},
    {"RELU6", map_relu},
    {"RELU_0_TO_1", map_relu},
    {"RELU_N1_TO_1", map_relu},
    {"RIGHT_SHIFT", map_right_shift},
    {"ROUND", map_unary, ops::Round},
    {"RSQRT", map_rsqrt},
    {"SELECT", map_select},
    {"SELECT_V2", map_select},
    {"SIGN", map_unary, ops::Sign},
    {"SIN", map_unary, ops::Sin},
    {"SQRT", map_unary, ops::Sqrt},
    {"SQUARE", map_square},
    {"SQUARED_DIFFERENCE", map_squared_difference},
    {"STABLEHLO_ADD", map_binary, ops::Add},
    {"STABLEHLO_MAXIMUM", map_binary, ops::Max},
    {"STABLEHLO_MINIMUM", map_binary, ops::Min},
    {"STABLEHLO_MULTIPLY", map_binary, ops::Mul},
    {"SUB", map_arithmetic, ops::Sub},
    {"TANH", map_unary, ops::Tanh},
};

}  // namespace

std::span<const Mapping> elementwise_mappings() { return kMappings; }

}  // namespace lanewise::tflite

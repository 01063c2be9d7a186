#include <cfloat>
#include <cmath>

#include "formats/onnx/converters.h"
#include "formats/onnx/narrow_types.h"
#include "ops/standard/ops.h"
#include "ops/text/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

/// Before opset 7 the second operand lined up with the first from `axis` on, not from the end.
Term second_operand(SourceNode& node) {
  Term b = node.input(1);
  if (node.opset() >= 7) return b;
  node.ignore({"broadcast"});
  if (!node.has("axis")) return b;
  const int rank = node.input().known_rank();
  const int axis = resolve_axis(node.integer("axis"), rank);
  for (int trailing = rank - axis - b.known_rank(); trailing > 0; --trailing) b = unsqueeze(b, {-1});
  return b;
}

Term convert_binary(SourceNode& node) { return emit(node.graph_op(), {node.input(), second_operand(node)}); }

Term fold_inputs(SourceNode& node, OpRef op) {
  Term result = node.input();
  for (size_t i = 1; i < node.inputs().size(); ++i) result = emit(op, {result, node.input(i)});
  return result;
}

Term convert_min_or_max(SourceNode& node) { return fold_inputs(node, node.graph_op()); }
Term convert_sum(SourceNode& node) { return fold_inputs(node, ops::Add); }

Term convert_mean(SourceNode& node) {
  return convert_sum(node) / node.input().scalar(static_cast<double>(node.inputs().size()));
}

Term convert_mod(SourceNode& node) {
  return emit(node.flag("fmod") ? ops::Fmod : ops::Mod, {node.input(), node.input(1)});
}

Term convert_bit_shift(SourceNode& node) {
  const bool is_left = node.choice("direction", {"LEFT", "RIGHT"}) == 0;
  return emit(is_left ? ops::ShiftLeft : ops::ShiftRight, {node.input(), node.input(1)});
}

/// A bound that is left out is the type's largest finite number, so an infinity does not pass.
double default_bound(const Term& x) {
  constexpr double kLargestHalf = 65504;
  if (!is_float(x.type())) return HUGE_VAL;
  if (x.narrow == Narrow::kFloat16) return kLargestHalf;
  return x.type() == kFloat64 ? DBL_MAX : FLT_MAX;
}

Term convert_clip(SourceNode& node) {
  Term x = node.input();
  const double bound = default_bound(x);
  if (node.opset() < 11)
    return emit(ops::Clip, {x}, {{attr::min, node.real("min", -bound)}, {attr::max, node.real("max", bound)}});
  Term low = node.optional(1);
  Term high = node.optional(2);
  if (is_float(x.type())) {
    if (!low) low = x.scalar(-bound);
    if (!high) high = x.scalar(bound);
    const double min = low.known_scalar().value_or(NAN);
    const double max = high.known_scalar().value_or(NAN);
    if (min <= max) return emit(ops::Clip, {x}, {{attr::min, min}, {attr::max, max}});
  }
  if (low) x = emit(ops::Max, {x, to_scalar(low)});
  return high ? emit(ops::Min, {x, to_scalar(high)}) : x;
}

Term convert_relu(SourceNode& node) { return emit(ops::Clip, {node.input()}, {{attr::min, 0.0}}); }

Term convert_leaky_relu(SourceNode& node) {
  return emit(ops::PRelu, {node.input(), node.input().scalar(node.real("alpha", 0.01F))});
}

Term convert_prelu(SourceNode& node) {
  const Term& x = node.input();
  const Term& slope = node.input(1);
  const bool is_per_channel = node.opset() < 7 && slope.rank() == 1 && (x.rank() > 2 || x.rank() < 0);
  return emit(ops::PRelu, {x, is_per_channel ? along_axis(slope, x, 1) : slope});
}

Term elu(const Term& x, double alpha) { return emit(ops::Elu, {x}, {{attr::alpha, alpha}}); }

Term convert_elu(SourceNode& node) { return elu(node.input(), node.real("alpha", 1)); }

Term convert_selu(SourceNode& node) {
  return elu(node.input(), node.real("alpha", 1.67326319217681884765625)) *
         node.real("gamma", 1.05070102214813232421875);
}

Term convert_celu(SourceNode& node) {
  const Term& x = node.input();
  const Term alpha = x.scalar(node.real("alpha", 1));
  return where(emit(ops::Greater, {x, x.scalar(0)}), x, (emit(ops::Exp, {x / alpha}) + -1) * alpha);
}

Term convert_hard_sigmoid(SourceNode& node) {
  return emit(ops::HardSigmoid, {node.input()},
              {{attr::slope, node.real("alpha", 0.2F)}, {attr::offset, node.real("beta", 0.5)}});
}

Term convert_thresholded_relu(SourceNode& node) {
  const Term& x = node.input();
  return where(emit(ops::Greater, {x, x.scalar(node.real("alpha", 1))}), x, x.scalar(0));
}

Term convert_softsign(SourceNode& node) { return node.input() / (emit(ops::Abs, {node.input()}) + 1); }
Term convert_mish(SourceNode& node) { return node.input() * emit(ops::Tanh, {emit(ops::Softplus, {node.input()})}); }

Term swish(const Term& x, double alpha) {
  return alpha == 1 ? emit(ops::Silu, {x}) : x * emit(ops::Sigmoid, {x * alpha});
}

Term convert_swish(SourceNode& node) { return swish(node.input(), node.real("alpha", 1)); }
Term convert_quick_gelu(SourceNode& node) { return swish(node.input(), node.real("alpha", 1.702F)); }

Term gelu(SourceNode& node, const Term& x) {
  const bool is_tanh = node.is("FastGelu") || node.choice("approximate", {"none", "tanh"}) == 1;
  return emit(is_tanh ? ops::GeluTanh : ops::Gelu, {x});
}

Term convert_gelu(SourceNode& node) { return gelu(node, add_optional(node.input(), node.optional(1))); }
Term convert_geglu(SourceNode& node) { return gelu(node, node.input()) * node.input(1); }
Term convert_swiglu(SourceNode& node) { return convert_swish(node) * node.input(1); }

/// These forms lose no precision near zero.
Term convert_expm1(SourceNode& node) {
  const Term x = cast(node.input(), kFloat64);
  return cast(emit(ops::Tanh, {x * 0.5}) * (emit(ops::Exp, {x}) + 1), node.input().data_type());
}

Term convert_log1p(SourceNode& node) {
  const Term x = cast(node.input(), kFloat64);
  const Term is_small = emit(ops::Less, {emit(ops::Abs, {x}), x.scalar(0.5)});
  return cast(where(is_small, emit(ops::Atanh, {x / (x + 2)}) * 2, emit(ops::Log, {x + 1})), node.input().data_type());
}

Term convert_shrink(SourceNode& node) {
  const Term& input = node.input();
  const Term x = is_float(input.type()) ? input : cast(input, kFloat64);
  const double bias = node.real("bias", 0);
  const double bound = node.real("lambd", 0.5);
  const Term unless_low = where(emit(ops::Greater, {x, x.scalar(bound)}), x + -bias, x.scalar(0));
  return cast(where(emit(ops::Less, {x, x.scalar(-bound)}), x + bias, unless_low), input.data_type());
}

Term convert_is_inf(SourceNode& node) {
  const Term& x = node.input();
  // Nothing equals NaN.
  const Term above = x.scalar(node.integer("detect_positive", 1) ? HUGE_VAL : NAN);
  const Term below = x.scalar(node.integer("detect_negative", 1) ? -HUGE_VAL : NAN);
  return emit(ops::Or, {emit(ops::Equal, {x, above}), emit(ops::Equal, {x, below})});
}

Term convert_cast(SourceNode& node) {
  const DataType to = node.is("Cast") ? data_type_of(node.integer("to")) : node.input(1).data_type();
  const bool is_text = (node.input().type() == kString) != (to.element == kString);
  const Term x = is_text ? emit(ops::CastText, {node.input()}, {{attr::to, to.element}}) : node.input();
  return narrowed(x, to, node.copy({attr::saturate, attr::round_mode}));
}

Term convert_bit_cast(SourceNode& node) {
  const DataType from = node.input().data_type();
  const DataType to = data_type_of(node.integer("to"));
  if (std::max(from.narrow, to.narrow) > Narrow::kFloat16) {
    fail(ErrorCode::kUnsupported, "the bits of bfloat16 and of the types of 8 bits or fewer are not kept");
  }
  if (size_of(from.outer()) != size_of(to.outer())) {
    fail(ErrorCode::kModelInvalid, from.outer(), " and ", to.outer(), " differ in size");
  }
  const Term bits = cast(node.input(), from.outer());
  // A bool must be 0 or 1.
  if (to.element == kBool) return cast(bits, kBool);
  Term result = cast(emit(ops::Bitcast, {bits}, {{attr::to, to.outer()}}), to.element);
  result.narrow = to.narrow;
  return result;
}

Term convert_identity(SourceNode& node) { return node.input(); }

constexpr Converter kConverters[] = {
    {"Abs", convert_unchanged, ops::Abs},
    {"Acos", convert_unchanged, ops::Acos},
    {"Acosh", convert_unchanged, ops::Acosh},
    {"Add", convert_binary, ops::Add},
    {"And", convert_binary, ops::And},
    {"Asin", convert_unchanged, ops::Asin},
    {"Asinh", convert_unchanged, ops::Asinh},
    {"Atan", convert_unchanged, ops::Atan},
    {"Atanh", convert_unchanged, ops::Atanh},
    {"BitCast", convert_bit_cast},
    {"BitShift", convert_bit_shift},
    {"BitwiseAnd", convert_unchanged, ops::BitwiseAnd},
    {"BitwiseNot", convert_unchanged, ops::BitwiseNot},
    {"BitwiseOr", convert_unchanged, ops::BitwiseOr},
    {"BitwiseXor", convert_unchanged, ops::BitwiseXor},
    {"Cast", convert_cast},
    {"CastLike", convert_cast},
    {"Ceil", convert_unchanged, ops::Ceil},
    {"Celu", convert_celu},
    {"Clip", convert_clip},
    {"Cos", convert_unchanged, ops::Cos},
    {"Cosh", convert_unchanged, ops::Cosh},
    {"Div", convert_binary, ops::Div},
    {"Elu", convert_elu},
    {"Equal", convert_binary, ops::Equal},
    {"Erf", convert_unchanged, ops::Erf},
    {"Exp", convert_unchanged, ops::Exp},
    {"Expm1", convert_expm1},
    {"Floor", convert_unchanged, ops::Floor},
    {"GeGLU", convert_geglu},
    {"Gelu", convert_gelu},
    {"Greater", convert_binary, ops::Greater},
    {"GreaterOrEqual", convert_unchanged, ops::GreaterOrEqual},
    {"HardSigmoid", convert_hard_sigmoid},
    {"HardSwish", convert_unchanged, ops::HardSwish},
    {"Identity", convert_identity},
    {"IsInf", convert_is_inf},
    {"IsNaN", convert_unchanged, ops::IsNaN},
    {"LeakyRelu", convert_leaky_relu},
    {"Less", convert_binary, ops::Less},
    {"LessOrEqual", convert_unchanged, ops::LessOrEqual},
    {"Log", convert_unchanged, ops::Log},
    {"Log1p", convert_log1p},
    {"Max", convert_min_or_max, ops::Max},
    {"Mean", convert_mean},
    {"Min", convert_min_or_max, ops::Min},
    {"Mish", convert_mish},
    {"Mod", convert_mod},
    {"Mul", convert_binary, ops::Mul},
    {"Neg", convert_unchanged, ops::Neg},
    {"Not", convert_unchanged, ops::Not},
    {"Or", convert_binary, ops::Or},
    {"PRelu", convert_prelu},
    {"Pow", convert_binary, ops::Pow},
    {"Reciprocal", convert_unchanged, ops::Reciprocal},
    {"Relu", convert_relu},
    {"Round", convert_unchanged, ops::Round},
    {"Selu", convert_selu},
    {"Shrink", convert_shrink},
    {"Sigmoid", convert_unchanged, ops::Sigmoid},
    {"Sign", convert_unchanged, ops::Sign},
    {"Sin", convert_unchanged, ops::Sin},
    {"Sinh", convert_unchanged, ops::Sinh},
    {"Softplus", convert_unchanged, ops::Softplus},
    {"Softsign", convert_softsign},
    {"Sqrt", convert_unchanged, ops::Sqrt},
    {"Sub", convert_binary, ops::Sub},
    {"Sum", convert_sum},
    {"SwiGLU", convert_swiglu},
    {"Swish", convert_swish},
    {"Tan", convert_unchanged, ops::Tan},
    {"Tanh", convert_unchanged, ops::Tanh},
    {"ThresholdedRelu", convert_thresholded_relu},
    {"Where", convert_unchanged, ops::Where},
    {"Xor", convert_binary, ops::Xor},
    {"com.microsoft.BiasGelu", convert_gelu},
    {"com.microsoft.FastGelu", convert_gelu},
    {"com.microsoft.Gelu", convert_gelu},
    {"com.microsoft.QuickGelu", convert_quick_gelu},
};

}  // namespace

std::span<const Converter> elementwise_converters() { return kConverters; }

}  // namespace lanewise::onnx

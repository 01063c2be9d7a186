#include <numbers>

#include "formats/idioms.h"
#include "formats/mxnet/operator.h"

namespace lanewise::mxnet {
namespace {

using namespace idioms;
using enum ElementType;
using enum Kind;

ValueId map_identity(Operator& op, const char*) { return op.input(0); }

ValueId map_dropout(Operator& op, const char*) {
  op.ignore({"p", "axes"});
  op.choice("mode", {"training"});
  return op.input(0);
}

ValueId map_loss(Operator& op, const char* graph_op) {
  op.ignore({"grad_scale", "valid_thresh", "normalization", "margin", "regularization_coefficient", "use_linear"});
  return graph_op ? op.builder.add(graph_op, {op.input(0)}) : op.input(0);
}

ValueId map_unary(Operator& op, const char* graph_op) { return op.builder.add(graph_op, {op.input(0)}); }

ValueId map_cast(Operator& op, const char*) { return cast(op.builder, op.input(0), op.type("dtype")); }

ValueId map_clip(Operator& op, const char*) {
  return op.builder.add("Clip", {op.input(0)}, {{"min", op.real("a_min")}, {"max", op.real("a_max")}});
}

ValueId map_relu(Operator& op, const char*) { return op.builder.add("Clip", {op.input(0)}, {{"min", 0}}); }

ValueId map_square(Operator& op, const char*) { return op.builder.add("Mul", {op.input(0), op.input(0)}); }

ValueId map_rsqrt(Operator& op, const char*) { return op.builder.add("Reciprocal", {map_unary(op, "Sqrt")}); }

ValueId map_log_base(Operator& op, const char*) {
  const double factor = op.node.op == "log2" ? std::numbers::log2e : std::numbers::log10e;
  return with_number(op.builder, "Mul", map_unary(op, "Log"), factor);
}

/// log1p and expm1, in float64 so that small arguments keep their digits.
ValueId map_near_one(Operator& op, const char* graph_op) {
  Builder& builder = op.builder;
  const ValueId x = cast(builder, op.input(0), kFloat64);
  const ValueId y = op.node.op == "log1p" ? builder.add(graph_op, {with_number(builder, "Add", x, 1)})
                                          : with_number(builder, "Sub", builder.add(graph_op, {x}), 1);
  return cast(builder, y, kFloat32);
}

ValueId map_round(Operator& op, const char*) { return round_away(op.builder, op.input(0)); }

ValueId map_truncate(Operator& op, const char*) {
  return op.builder.add("Mul", {op.builder.add("Floor", {map_unary(op, "Abs")}), map_unary(op, "Sign")});
}

ValueId map_softsign(Operator& op, const char*) {
  return op.builder.add("Div", {op.input(0), with_number(op.builder, "Add", map_unary(op, "Abs"), 1)});
}

ValueId map_hard_sigmoid(Operator& op, const char*) {
  return op.builder.add("HardSigmoid", {op.input(0)},
                        {{"alpha", op.real("alpha", 0.2)}, {"beta", op.real("beta", 0.5)}});
}

ValueId map_activation(Operator& op, const char*) {
  constexpr const char* kGraphOps[] = {"Sigmoid", "Tanh", "Softplus"};
  const int type = op.choice("act_type", {"relu", "softsign", "sigmoid", "tanh", "softrelu"});
  return type == 0 ? map_relu(op, nullptr) : type == 1 ? map_softsign(op, nullptr) : map_unary(op, kGraphOps[type - 2]);
}

ValueId map_leaky_relu(Operator& op, const char*) {
  enum : uint8_t { kLeaky, kLearned, kRandomized, kElu, kSelu, kGelu };
  constexpr double kSeluAlpha = 1.6732632423543772;
  constexpr double kSeluScale = 1.0507009873554805;
  Builder& builder = op.builder;
  const ValueId x = op.input(0);
  const double slope = op.real("slope", 0.25);
  const double mean_slope = (op.real("lower_bound", 0.125) + op.real("upper_bound", 0.334)) / 2;
  switch (op.choice("act_type", {"leaky", "prelu", "rrelu", "elu", "selu", "gelu"})) {
    case kLeaky:
      return with_number(builder, "PRelu", x, slope);
    case kRandomized:
      return with_number(builder, "PRelu", x, mean_slope);
    case kElu:
      return builder.add("Elu", {x}, {{"alpha", slope}});
    case kSelu:
      return with_number(builder, "Mul", builder.add("Elu", {x}, {{"alpha", kSeluAlpha}}), kSeluScale);
    case kGelu:
      return map_unary(op, "Gelu");
    default:
      break;
  }
  if (builder[op.input(1)].rank() > 1) return builder.add("PRelu", {x, op.input(1)});
  const int axis = builder[x].rank() == 1 ? 0 : 1;
  const ValueId slopes = op.weight(1, {op.size(1, 0) == 1 ? 1 : op.size(0, axis)});
  return builder.add("PRelu", {x, along_axis(builder, slopes, x, axis)});
}

/// The second input, or else the attribute `scalar`.
ValueId second_operand(const Operator& op) {
  if (op.inputs.size() > 1) return op.input(1);
  op.ignore({"is_int"});
  return op.builder.scalar_like(op.input(0), op.real("scalar"));
}

ValueId map_binary(Operator& op, const char* graph_op) {
  return op.builder.add(graph_op, {op.input(0), second_operand(op)});
}

ValueId map_reversed(Operator& op, const char* graph_op) {
  return op.builder.add(graph_op, {second_operand(op), op.input(0)});
}

/// Truth is a 1 of the operands' type.
ValueId as_number(const Operator& op, ValueId truth) { return cast(op.builder, truth, op.builder[op.input(0)].type); }

ValueId map_comparison(Operator& op, const char* graph_op) { return as_number(op, map_binary(op, graph_op)); }

ValueId map_not_equal(Operator& op, const char*) {
  return as_number(op, op.builder.add("Not", {map_binary(op, "Equal")}));
}

ValueId map_logical(Operator& op, const char* graph_op) {
  Builder& builder = op.builder;
  return as_number(
      op, builder.add(graph_op, {cast(builder, op.input(0), kBool), cast(builder, second_operand(op), kBool)}));
}

ValueId map_logical_not(Operator& op, const char*) {
  return as_number(op, with_number(op.builder, "Equal", op.input(0), 0));
}

ValueId map_add_n(Operator& op, const char*) {
  op.ignore({"num_args"});
  ValueId sum = op.input(0);
  for (size_t i = 1; i < op.inputs.size(); ++i) sum = op.builder.add("Add", {sum, op.input(i)});
  return sum;
}

/// A list of conditions chooses whole rows.
ValueId map_where(Operator& op, const char*) {
  Builder& builder = op.builder;
  ValueId condition = cast(builder, op.input(0), kBool);
  if (builder[condition].rank() <= 1) {
    const ValueId missing = builder.add("Sub", {rank_of(builder, op.input(1)), rank_of(builder, condition)});
    const ValueId ones = builder.add("Expand", {builder.scalar(kInt64, 1), missing});
    condition = reshape(builder, condition, {builder.add("Shape", {condition}), ones});
  }
  return builder.add("Where", {condition, op.input(1), op.input(2)});
}

ValueId map_divide_by_root(Operator& op, const char*) {
  Builder& builder = op.builder;
  const ValueId size = cast(builder, dimension(builder, op.input(0), -1), kFloat32);
  return builder.add("Div", {op.input(0), builder.add("Sqrt", {size})});
}

constexpr Mapping kMappings[] = {
    {"Activation", kKeepsShape, map_activation},
    {"BlockGrad stop_gradient _copy identity", kKeepsShape, map_identity},
    {"Cast cast amp_cast", kKeepsShape, map_cast},
    {"Dropout", kKeepsShape, map_dropout},
    {"LeakyReLU", kKeepsShape, map_leaky_relu},
    {"LinearRegressionOutput MAERegressionOutput MakeLoss SVMOutput make_loss", kLoss, map_loss},
    {"LogisticRegressionOutput", kLoss, map_loss, "Sigmoid"},
    {"_contrib_div_sqrt_dim", kKeepsShape, map_divide_by_root},
    {"abs", kKeepsShape, map_unary, "Abs"},
    {"add_n ElementWiseSum", kKeepsShape, map_add_n},
    {"arccos", kKeepsShape, map_unary, "Acos"},
    {"arccosh", kKeepsShape, map_unary, "Acosh"},
    {"arcsin", kKeepsShape, map_unary, "Asin"},
    {"arcsinh", kKeepsShape, map_unary, "Asinh"},
    {"arctan", kKeepsShape, map_unary, "Atan"},
    {"arctanh", kKeepsShape, map_unary, "Atanh"},
    {"ceil", kKeepsShape, map_unary, "Ceil"},
    {"clip", kKeepsShape, map_clip},
    {"cos", kKeepsShape, map_unary, "Cos"},
    {"cosh", kKeepsShape, map_unary, "Cosh"},
    {"erf", kKeepsShape, map_unary, "Erf"},
    {"exp", kKeepsShape, map_unary, "Exp"},
    {"expm1", kKeepsShape, map_near_one, "Exp"},
    {"fix trunc", kKeepsShape, map_truncate},
    {"floor", kKeepsShape, map_unary, "Floor"},
    {"hard_sigmoid", kKeepsShape, map_hard_sigmoid},
    {"log", kKeepsShape, map_unary, "Log"},
    {"log10 log2", kKeepsShape, map_log_base},
    {"log1p", kKeepsShape, map_near_one, "Log"},
    {"logical_not", kKeepsShape, map_logical_not},
    {"negative", kKeepsShape, map_unary, "Neg"},
    {"reciprocal", kKeepsShape, map_unary, "Reciprocal"},
    {"relu", kKeepsShape, map_relu},
    {"round", kKeepsShape, map_round},
    {"rsqrt", kKeepsShape, map_rsqrt},
    {"sigmoid", kKeepsShape, map_unary, "Sigmoid"},
    {"sign", kKeepsShape, map_unary, "Sign"},
    {"sin", kKeepsShape, map_unary, "Sin"},
    {"sinh", kKeepsShape, map_unary, "Sinh"},
    {"softsign", kKeepsShape, map_softsign},
    {"sqrt", kKeepsShape, map_unary, "Sqrt"},
    {"square", kKeepsShape, map_square},
    {"tan", kKeepsShape, map_unary, "Tan"},
    {"tanh", kKeepsShape, map_unary, "Tanh"},
    {"where", kOther, map_where},

    // Each has a form for equal shapes, one that broadcasts and one with a number, and older names for some.
    {"elemwise_add _Plus _plus broadcast_add broadcast_plus _plus_scalar _PlusScalar", kKeepsRank, map_binary, "Add"},
    {"elemwise_sub _Minus _minus _sub broadcast_sub broadcast_minus _minus_scalar _MinusScalar", kKeepsRank, map_binary,
     "Sub"},
    {"elemwise_mul _Mul _mul broadcast_mul _mul_scalar _MulScalar", kKeepsRank, map_binary, "Mul"},
    {"elemwise_div _Div _div broadcast_div _div_scalar _DivScalar", kKeepsRank, map_binary, "Div"},
    {"_mod broadcast_mod _mod_scalar", kKeepsRank, map_binary, "Mod"},
    {"_power _Power broadcast_power _power_scalar _PowerScalar", kKeepsRank, map_binary, "Pow"},
    {"_maximum _Maximum broadcast_maximum _maximum_scalar _MaximumScalar", kKeepsRank, map_binary, "Max"},
    {"_minimum _Minimum broadcast_minimum _minimum_scalar _MinimumScalar", kKeepsRank, map_binary, "Min"},
    {"_rminus_scalar _RMinusScalar", kKeepsShape, map_reversed, "Sub"},
    {"_rdiv_scalar _RDivScalar", kKeepsShape, map_reversed, "Div"},
    {"_rmod_scalar", kKeepsShape, map_reversed, "Mod"},
    {"_rpower_scalar _RPowerScalar", kKeepsShape, map_reversed, "Pow"},
    {"_equal broadcast_equal _equal_scalar", kKeepsRank, map_comparison, "Equal"},
    {"_not_equal broadcast_not_equal _not_equal_scalar", kKeepsRank, map_not_equal},
    {"_greater broadcast_greater _greater_scalar", kKeepsRank, map_comparison, "Greater"},
    {"_greater_equal broadcast_greater_equal _greater_equal_scalar", kKeepsRank, map_comparison, "GreaterOrEqual"},
    {"_lesser broadcast_lesser _lesser_scalar", kKeepsRank, map_comparison, "Less"},
    {"_lesser_equal broadcast_lesser_equal _lesser_equal_scalar", kKeepsRank, map_comparison, "LessOrEqual"},
    {"_logical_and broadcast_logical_and _logical_and_scalar", kKeepsRank, map_logical, "And"},
    {"_logical_or broadcast_logical_or _logical_or_scalar", kKeepsRank, map_logical, "Or"},
    {"_logical_xor broadcast_logical_xor _logical_xor_scalar", kKeepsRank, map_logical, "Xor"},
};

}  // namespace

std::span<const Mapping> elementwise_mappings() { return kMappings; }

}  // namespace lanewise::mxnet

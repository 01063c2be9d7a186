#include <numbers>

#include "formats/formulas.h"
#include "formats/mxnet/operator.h"
#include "ops/standard/ops.h"

namespace lanewise::mxnet {
namespace {

using enum ElementType;
using enum Kind;

Term map_identity(Operator& op, OpRef) { return op.input(0); }

Term map_dropout(Operator& op, OpRef) {
  op.ignore({"p", "axes"});
  op.choice("mode", {"training"});
  return op.input(0);
}

Term map_loss(Operator& op, OpRef graph_op) {
  op.ignore({"grad_scale", "valid_thresh", "normalization", "margin", "regularization_coefficient", "use_linear"});
  return graph_op ? emit(graph_op, {op.input(0)}) : op.input(0);
}

Term map_unary(Operator& op, OpRef graph_op) { return emit(graph_op, {op.input(0)}); }

Term map_cast(Operator& op, OpRef) { return cast(op.input(0), op.type("dtype")); }

Term map_clip(Operator& op, OpRef) {
  return emit(ops::Clip, {op.input(0)}, {{attr::min, op.real("a_min")}, {attr::max, op.real("a_max")}});
}

Term map_relu(Operator& op, OpRef) { return emit(ops::Clip, {op.input(0)}, {{attr::min, 0}}); }

Term map_square(Operator& op, OpRef) { return op.input(0) * op.input(0); }

Term map_rsqrt(Operator& op, OpRef) { return emit(ops::Reciprocal, {map_unary(op, ops::Sqrt)}); }

Term map_log_base(Operator& op, OpRef) {
  const double factor = op.node.op == "log2" ? std::numbers::log2e : std::numbers::log10e;
  return map_unary(op, ops::Log) * factor;
}

/// log1p and expm1, in float64 so that small arguments keep their digits.
Term map_near_one(Operator& op, OpRef graph_op) {
  const Term x = cast(op.input(0), kFloat64);
  const Term y = op.node.op == "log1p" ? emit(graph_op, {x + 1}) : emit(graph_op, {x}) - 1;
  return cast(y, kFloat32);
}

Term map_round(Operator& op, OpRef) { return round_away(op.input(0)); }

Term map_truncate(Operator& op, OpRef) {
  return emit(ops::Floor, {map_unary(op, ops::Abs)}) * map_unary(op, ops::Sign);
}

Term map_softsign(Operator& op, OpRef) { return op.input(0) / (map_unary(op, ops::Abs) + 1); }

Term map_hard_sigmoid(Operator& op, OpRef) {
  return emit(ops::HardSigmoid, {op.input(0)},
              {{attr::slope, op.real("alpha", 0.2)}, {attr::offset, op.real("beta", 0.5)}});
}

Term map_activation(Operator& op, OpRef) {
  constexpr OpRef kGraphOps[] = {ops::Sigmoid, ops::Tanh, ops::Softplus};
  const int type = op.choice("act_type", {"relu", "softsign", "sigmoid", "tanh", "softrelu"});
  return type == 0 ? map_relu(op, {}) : type == 1 ? map_softsign(op, {}) : map_unary(op, kGraphOps[type - 2]);
}

Term map_leaky_relu(Operator& op, OpRef) {
  enum : uint8_t { kLeaky, kLearned, kRandomized, kElu, kSelu, kGelu };
  constexpr double kSeluAlpha = 1.6732632423543772;
  constexpr double kSeluScale = 1.0507009873554805;
  const Term x = op.input(0);
  const double slope = op.real("slope", 0.25);
  const double mean_slope = (op.real("lower_bound", 0.125) + op.real("upper_bound", 0.334)) / 2;
  switch (op.choice("act_type", {"leaky", "prelu", "rrelu", "elu", "selu", "gelu"})) {
    case kLeaky:
      return with_number(ops::PRelu, x, slope);
    case kRandomized:
      return with_number(ops::PRelu, x, mean_slope);
    case kElu:
      return emit(ops::Elu, {x}, {{attr::alpha, slope}});
    case kSelu:
      return emit(ops::Elu, {x}, {{attr::alpha, kSeluAlpha}}) * kSeluScale;
    case kGelu:
      return map_unary(op, ops::Gelu);
    default:
      break;
  }
  if (op.input(1).rank() > 1) return emit(ops::PRelu, {x, op.input(1)});
  const int axis = x.rank() == 1 ? 0 : 1;
  const Term slopes = op.weight(1, {op.size(1, 0) == 1 ? 1 : op.size(0, axis)});
  return emit(ops::PRelu, {x, along_axis(slopes, x, axis)});
}

/// The second input, or else the attribute `scalar`.
Term second_operand(const Operator& op) {
  if (op.inputs.size() > 1) return op.input(1);
  op.ignore({"is_int"});
  return op.input(0).scalar(op.real("scalar"));
}

Term map_binary(Operator& op, OpRef graph_op) { return emit(graph_op, {op.input(0), second_operand(op)}); }

Term map_reversed(Operator& op, OpRef graph_op) { return emit(graph_op, {second_operand(op), op.input(0)}); }

/// Truth is a 1 of the operands' type.
Term as_number(const Operator& op, Term truth) { return cast(truth, op.input(0).type()); }

Term map_comparison(Operator& op, OpRef graph_op) { return as_number(op, map_binary(op, graph_op)); }

Term map_not_equal(Operator& op, OpRef) { return as_number(op, emit(ops::Not, {map_binary(op, ops::Equal)})); }

Term map_logical(Operator& op, OpRef graph_op) {
  return as_number(op, emit(graph_op, {cast(op.input(0), kBool), cast(second_operand(op), kBool)}));
}

Term map_logical_not(Operator& op, OpRef) { return as_number(op, with_number(ops::Equal, op.input(0), 0)); }

Term map_add_n(Operator& op, OpRef) {
  op.ignore({"num_args"});
  Term sum = op.input(0);
  for (size_t i = 1; i < op.inputs.size(); ++i) sum = sum + op.input(i);
  return sum;
}

/// A list of conditions chooses whole rows.
Term map_where(Operator& op, OpRef) {
  Term condition = cast(op.input(0), kBool);
  if (condition.rank() <= 1) {
    const Term missing = rank_as_list(op.input(1)) - rank_as_list(condition);
    const Term ones = emit(ops::Expand, {op.builder.scalar(kInt64, 1), missing});
    condition = reshape(condition, {dims_of(condition), ones});
  }
  return where(condition, op.input(1), op.input(2));
}

Term map_divide_by_root(Operator& op, OpRef) {
  const Term size = cast(dim_of(op.input(0), -1), kFloat32);
  return op.input(0) / emit(ops::Sqrt, {size});
}

constexpr Mapping kMappings[] = {
    {"Activation", kKeepsShape, map_activation},
    {"BlockGrad stop_gradient _copy identity", kKeepsShape, map_identity},
    {"Cast cast amp_cast", kKeepsShape, map_cast},
    {"Dropout", kKeepsShape, map_dropout},
    {"LeakyReLU", kKeepsShape, map_leaky_relu},
    {"LinearRegressionOutput MAERegressionOutput MakeLoss SVMOutput make_loss", kLoss, map_loss},
    {"LogisticRegressionOutput", kLoss, map_loss, ops::Sigmoid},
    {"_contrib_div_sqrt_dim", kKeepsShape, map_divide_by_root},
    {"abs", kKeepsShape, map_unary, ops::Abs},
    {"add_n ElementWiseSum", kKeepsShape, map_add_n},
    {"arccos", kKeepsShape, map_unary, ops::Acos},
    {"arccosh", kKeepsShape, map_unary, ops::Acosh},
    {"arcsin", kKeepsShape, map_unary, ops::Asin},
    {"arcsinh", kKeepsShape, map_unary, ops::Asinh},
    {"arctan", kKeepsShape, map_unary, ops::Atan},
    {"arctanh", kKeepsShape, map_unary, ops::Atanh},
    {"ceil", kKeepsShape, map_unary, ops::Ceil},
    {"clip", kKeepsShape, map_clip},
    {"cos", kKeepsShape, map_unary, ops::Cos},
    {"cosh", kKeepsShape, map_unary, ops::Cosh},
    {"erf", kKeepsShape, map_unary, ops::Erf},
    {"exp", kKeepsShape, map_unary, ops::Exp},
    {"expm1", kKeepsShape, map_near_one, ops::Exp},
    {"fix trunc", kKeepsShape, map_truncate},
    {"floor", kKeepsShape, map_unary, ops::Floor},
    {"hard_sigmoid", kKeepsShape, map_hard_sigmoid},
    {"log", kKeepsShape, map_unary, ops::Log},
    {"log10 log2", kKeepsShape, map_log_base},
    {"log1p", kKeepsShape, map_near_one, ops::Log},
    {"logical_not", kKeepsShape, map_logical_not},
    {"negative", kKeepsShape, map_unary, ops::Neg},
    {"reciprocal", kKeepsShape, map_unary, ops::Reciprocal},
    {"relu", kKeepsShape, map_relu},
    {"round", kKeepsShape, map_round},
    {"rsqrt", kKeepsShape, map_rsqrt},
    {"sigmoid", kKeepsShape, map_unary, ops::Sigmoid},
    {"sign", kKeepsShape, map_unary, ops::Sign},
    {"sin", kKeepsShape, map_unary, ops::Sin},
    {"sinh", kKeepsShape, map_unary, ops::Sinh},
    {"softsign", kKeepsShape, map_softsign},
    {"sqrt", kKeepsShape, map_unary, ops::Sqrt},
    {"square", kKeepsShape, map_square},
    {"tan", kKeepsShape, map_unary, ops::Tan},
    {"tanh", kKeepsShape, map_unary, ops::Tanh},
    {"where", kOther, map_where},

    // Each has a form for equal shapes, one that broadcasts and one with a number, and older names for some.
    {"elemwise_add _Plus _plus broadcast_add broadcast_plus _plus_scalar _PlusScalar", kKeepsRank, map_binary,
     ops::Add},
    {"elemwise_sub _Minus _minus _sub broadcast_sub broadcast_minus _minus_scalar _MinusScalar", kKeepsRank, map_binary,
     ops::Sub},
    {"elemwise_mul _Mul _mul broadcast_mul _mul_scalar _MulScalar", kKeepsRank, map_binary, ops::Mul},
    {"elemwise_div _Div _div broadcast_div _div_scalar _DivScalar", kKeepsRank, map_binary, ops::Div},
    {"_mod broadcast_mod _mod_scalar", kKeepsRank, map_binary, ops::Mod},
    {"_power _Power broadcast_power _power_scalar _PowerScalar", kKeepsRank, map_binary, ops::Pow},
    {"_maximum _Maximum broadcast_maximum _maximum_scalar _MaximumScalar", kKeepsRank, map_binary, ops::Max},
    {"_minimum _Minimum broadcast_minimum _minimum_scalar _MinimumScalar", kKeepsRank, map_binary, ops::Min},
    {"_rminus_scalar _RMinusScalar", kKeepsShape, map_reversed, ops::Sub},
    {"_rdiv_scalar _RDivScalar", kKeepsShape, map_reversed, ops::Div},
    {"_rmod_scalar", kKeepsShape, map_reversed, ops::Mod},
    {"_rpower_scalar _RPowerScalar", kKeepsShape, map_reversed, ops::Pow},
    {"_equal broadcast_equal _equal_scalar", kKeepsRank, map_comparison, ops::Equal},
    {"_not_equal broadcast_not_equal _not_equal_scalar", kKeepsRank, map_not_equal},
    {"_greater broadcast_greater _greater_scalar", kKeepsRank, map_comparison, ops::Greater},
    {"_greater_equal broadcast_greater_equal _greater_equal_scalar", kKeepsRank, map_comparison, ops::GreaterOrEqual},
    {"_lesser broadcast_lesser _lesser_scalar", kKeepsRank, map_comparison, ops::Less},
    {"_lesser_equal broadcast_lesser_equal _lesser_equal_scalar", kKeepsRank, map_comparison, ops::LessOrEqual},
    {"_logical_and broadcast_logical_and _logical_and_scalar", kKeepsRank, map_logical, ops::And},
    {"_logical_or broadcast_logical_or _logical_or_scalar", kKeepsRank, map_logical, ops::Or},
    {"_logical_xor broadcast_logical_xor _logical_xor_scalar", kKeepsRank, map_logical, ops::Xor},
};

}  // namespace

std::span<const Mapping> elementwise_mappings() { return kMappings; }

}  // namespace lanewise::mxnet

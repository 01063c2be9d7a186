#include <cfloat>
#include <cmath>

#include "formats/onnx/converters.h"
#include "formats/onnx/loop.h"
#include "formats/onnx/scope.h"
#include "ops/standard/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

/// The axes and attributes that all of ONNX's reductions share.
class Reduction {
 public:
  explicit Reduction(SourceNode& node)
      : axes_(node.ints_or_input("axes", 1)),
        keep_dims_(node.integer("keepdims", 1) != 0),
        noop_with_empty_axes_(node.flag("noop_with_empty_axes")) {}

  Term operator()(OpRef op, const Term& x, bool keep_dims = false) const {
    return emit(op, {x, axes_},
                {{attr::keepdims, keep_dims || keep_dims_}, {attr::noop_with_empty_axes, noop_with_empty_axes_}});
  }

 private:
  Term axes_;
  bool keep_dims_;
  bool noop_with_empty_axes_;
};

Term as_real(const Term& x) { return is_float(x.type()) ? x : cast(x, kFloat64); }

Term convert_reduce(SourceNode& node) { return Reduction(node)(node.graph_op(), node.input()); }
Term convert_l1(SourceNode& node) { return Reduction(node)(ops::ReduceSum, emit(ops::Abs, {node.input()})); }
Term convert_sum_square(SourceNode& node) { return Reduction(node)(ops::ReduceSum, node.input() * node.input()); }

Term convert_l2(SourceNode& node) {
  const Term x = as_real(node.input());
  return cast(emit(ops::Sqrt, {Reduction(node)(ops::ReduceSum, x * x)}), node.input().data_type());
}

Term convert_log_sum(SourceNode& node) {
  return cast(emit(ops::Log, {Reduction(node)(ops::ReduceSum, as_real(node.input()))}), node.input().data_type());
}

/// What to subtract before Exp. Being finite, it keeps infinite inputs from giving NaN.
Term finite_shift(const Term& maximum) {
  const double largest = maximum.type() == kFloat64 ? DBL_MAX : FLT_MAX;
  return emit(ops::Clip, {maximum}, {{attr::min, -largest}, {attr::max, largest}});
}

Term convert_log_sum_exp(SourceNode& node) {
  const Reduction reduction(node);
  const Term x = as_real(node.input());
  const Term shift = finite_shift(reduction(ops::ReduceMax, x, true));
  const Term shifted = emit(ops::Log, {reduction(ops::ReduceSum, emit(ops::Exp, {x - shift}))});
  return cast(shifted + reshape(shift, {dims_of(shifted)}), node.input().data_type());
}

/// A running sum in one Loop, since no single shift suits every prefix.
Term convert_log_cum_sum_exp(SourceNode& node) {
  const Term& x = node.input();
  const int64_t axis = node.integer("axis", 0);
  const Term nothing = x.scalar(-HUGE_VAL);
  LoopBuilder loop(node.scope().frame(), to_scalar(dim_of(x, axis)), {}, {&nothing, 1});
  const Term next = loop.pick(x, axis);
  const Term shift = finite_shift(emit(ops::Max, {loop.carried()[0], next}));
  const Term sum =
      emit(ops::Log, {emit(ops::Exp, {loop.carried()[0] - shift}) + emit(ops::Exp, {next - shift})}) + shift;
  const Term results[] = {sum, reshape(sum, {dims_of(next)})};
  return move_axis(loop.finish(results)[1], 0, axis);
}

Term convert_arg_extreme(SourceNode& node) {
  return convert_with(node, {attr::axis, attr::keepdims, attr::select_last_index});
}
Term convert_cumulative(SourceNode& node) { return convert_with(node, {attr::exclusive, attr::reverse}); }

/// Without an operator, it is Hardmax.
Term softmax_along(OpRef op, const Term& x, int64_t axis) {
  if (op) return emit(op, {x}, {{attr::line_axis, axis}});
  const Term winner = emit(ops::ArgMax, {x}, {{attr::axis, axis}, {attr::keepdims, 1}});
  return cast(emit(ops::Equal, {winner, along_axis(count_to(dim_of(x, axis)), x, axis)}), x.data_type());
}

Term convert_softmax(SourceNode& node) {
  const Term& x = node.input();
  if (node.opset() >= 13) return softmax_along(node.graph_op(), x, node.integer("axis", -1));
  // Older opsets work on all the axes from `axis` on at once.
  const int64_t axis = node.integer("axis", 1);
  bool is_one_axis = axis == -1 || x.rank() >= 0;
  if (x.rank() >= 0) {
    for (int later = resolve_axis(axis, x.rank()) + 1; later < x.rank(); ++later) is_one_axis &= x.dim(later) == 1;
  }
  if (is_one_axis) return softmax_along(node.graph_op(), x, axis);
  return reshape(softmax_along(node.graph_op(), emit(ops::Flatten, {x}, {{attr::flatten_axis, axis}}), -1),
                 {dims_of(x)});
}

Term negative_log_likelihood(SourceNode& node, const Term& log_probabilities) {
  enum Mode : uint8_t { kMean, kSum, kNone };
  const Term zero = log_probabilities.scalar(0);
  Term target = cast(node.input(1), kInt64);
  const Term is_ignored = emit(ops::Equal, {target, target.integer(node.integer("ignore_index", INT64_MIN))});
  target = where(is_ignored, target.integer(0), target);
  const Term picked =
      squeeze(emit(ops::GatherElements, {log_probabilities, unsqueeze(target, {1})}, {{attr::axis, 1}}), 1);
  const Term weight = node.optional(2) ? emit(ops::Gather, {node.input(2), target}) : zero.scalar(1);
  const Term loss = where(is_ignored, zero, emit(ops::Neg, {picked}) * weight);
  const int mode = node.choice("reduction", {"mean", "sum", "none"});
  if (mode == kNone) return loss;
  const Term total = reduce(ops::ReduceSum, loss, {}, false);
  return mode == kSum ? total : total / reduce(ops::ReduceSum, where(is_ignored, zero, weight), {}, false);
}

Term convert_likelihood_loss(SourceNode& node) { return negative_log_likelihood(node, node.input()); }

Term convert_cross_entropy_loss(SourceNode& node) {
  const Term log_probabilities = emit(ops::LogSoftmax, {node.input()}, {{attr::line_axis, 1}});
  node.set_output(1, log_probabilities);
  return negative_log_likelihood(node, log_probabilities);
}

constexpr Converter kConverters[] = {
    {"ArgMax", convert_arg_extreme, ops::ArgMax},
    {"ArgMin", convert_arg_extreme, ops::ArgMin},
    {"CumProd", convert_cumulative, ops::CumProd},
    {"CumSum", convert_cumulative, ops::CumSum},
    {"Hardmax", convert_softmax},
    {"LogCumSumExp", convert_log_cum_sum_exp},
    {"LogSoftmax", convert_softmax, ops::LogSoftmax},
    {"NegativeLogLikelihoodLoss", convert_likelihood_loss},
    {"ReduceL1", convert_l1},
    {"ReduceL2", convert_l2},
    {"ReduceLogSum", convert_log_sum},
    {"ReduceLogSumExp", convert_log_sum_exp},
    {"ReduceMax", convert_reduce, ops::ReduceMax},
    {"ReduceMean", convert_reduce, ops::ReduceMean},
    {"ReduceMin", convert_reduce, ops::ReduceMin},
    {"ReduceProd", convert_reduce, ops::ReduceProd},
    {"ReduceSum", convert_reduce, ops::ReduceSum},
    {"ReduceSumSquare", convert_sum_square},
    {"Softmax", convert_softmax, ops::Softmax},
    {"SoftmaxCrossEntropyLoss", convert_cross_entropy_loss},
};

}  // namespace

std::span<const Converter> reduction_converters() { return kConverters; }

}  // namespace lanewise::onnx

// Reductions, normalisations and rankings.

#include "formats/tflite/reductions.h"

#include <set>

#include "formats/formulas.h"
#include "formats/tflite/mappings.h"
#include "ops/vision/ops.h"

namespace lanewise::tflite {
namespace {

using enum ElementType;

Term reduce(const Operator& op, OpRef graph_op, Term x) {
  return emit(graph_op, {x, reduced_axes(op)},
              {{attr::keepdims, op.options.flag(0)}, {attr::noop_with_empty_axes, true}});
}

void map_reduce(const Operator& op, OpRef graph_op) {
  op.set_output(reduce(op, graph_op, size_of(op.input_info(0).type) >= 4 ? op.input(0) : op.real(0)));
}

void map_reduce_stored(const Operator& op, OpRef graph_op) { op.set_output(reduce(op, graph_op, op.input(0))); }

void map_arg_extreme(const Operator& op, OpRef graph_op) {
  op.set_output(emit(graph_op, {op.input(0)}, {{attr::axis, op.constant_int(1)}, {attr::keepdims, false}}));
}

void map_cumsum(const Operator& op, OpRef) {
  op.set_output(emit(ops::CumSum, {op.input(0), op.input(1)},
                     {{attr::exclusive, op.options.flag(0)}, {attr::reverse, op.options.flag(1)}}));
}

void map_top_k(const Operator& op, OpRef) {
  const Term inputs[] = {op.input(0), as_list(op.input(1))};
  const std::vector<Term> outputs = emit_outputs(ops::TopK, inputs, 2, {{attr::line_axis, -1}});
  op.set_output(outputs[0], 0);
  op.set_output(outputs[1], 1);
}

void map_softmax(const Operator& op, OpRef) {
  const auto beta = op.options.scalar<float>(0);
  op.set_output(emit(ops::Softmax, {beta == 1 ? op.real(0) : op.real(0) * beta}));
}

void map_log_softmax(const Operator& op, OpRef) { op.set_output(emit(ops::LogSoftmax, {op.real(0)})); }

void map_l2_normalization(const Operator& op, OpRef) {
  constexpr double kSmallestNorm = 1e-6;
  const Term x = op.real(0);
  const Term norm = emit(ops::Sqrt, {emit(ops::ReduceSum, {x * x, op.builder.ints({-1})})});
  const Term unit = x / with_number(ops::Max, norm, kSmallestNorm);
  op.set_output(op.activate(unit, op.activation(0)));
}

void map_local_response(const Operator& op, OpRef) {
  enum : uint8_t { kRadius, kBias, kAlpha, kBeta };
  const int64_t size = int64_t{2} * op.options.scalar<int32_t>(kRadius) + 1;
  // TFLite's alpha is for the sum of the squares, not their mean.
  op.set_output(local_response_norm(op.real(0), size, op.options.scalar<float>(kBias),
                                    op.options.scalar<float>(kAlpha) * static_cast<double>(size),
                                    op.options.scalar<float>(kBeta)));
}

/// V4 gives indices and their count; V5 also takes `sigma`, and gives scores in between.
void map_non_max_suppression(const Operator& op, OpRef) {
  const bool is_soft = op.type.ends_with('5');
  const Term inputs[] = {op.input(0), op.input(1), op.input(2),
                         op.input(3), op.input(4), is_soft ? op.input(5) : Term{}};
  const std::vector<Term> outputs = emit_outputs(ops::SuppressBoxes, inputs, 3);
  op.set_output(outputs[0], 0);
  if (is_soft) op.set_output(outputs[1], 1);
  op.set_output(outputs[2], is_soft ? 2 : 1);
}

constexpr Mapping kMappings[] = {
    {"ARG_MAX", map_arg_extreme, ops::ArgMax},
    {"ARG_MIN", map_arg_extreme, ops::ArgMin},
    {"CUMSUM", map_cumsum},
    {"L2_NORMALIZATION", map_l2_normalization},
    {"LOCAL_RESPONSE_NORMALIZATION", map_local_response},
    {"LOG_SOFTMAX", map_log_softmax},
    {"MEAN", map_reduce, ops::ReduceMean},
    {"NON_MAX_SUPPRESSION_V4", map_non_max_suppression},
    {"NON_MAX_SUPPRESSION_V5", map_non_max_suppression},
    {"REDUCE_ALL", map_reduce_stored, ops::ReduceMin},
    {"REDUCE_ANY", map_reduce_stored, ops::ReduceMax},
    {"REDUCE_MAX", map_reduce_stored, ops::ReduceMax},
    {"REDUCE_MIN", map_reduce_stored, ops::ReduceMin},
    {"REDUCE_PROD", map_reduce, ops::ReduceProd},
    {"SOFTMAX", map_softmax},
    {"SUM", map_reduce, ops::ReduceSum},
    {"TOPK_V2", map_top_k},
};

}  // namespace

std::span<const Mapping> reduction_mappings() { return kMappings; }

Term reduced_axes(const Operator& op) {
  TermBuilder& builder = op.builder;
  if (!op.input(1).value().constant) return as_list(op.input(1));
  const int rank = op.input(0).rank();
  // A scalar is left as it is, whatever the axes.
  if (rank == 0) return builder.ints({});
  std::set<int64_t> axes;
  for (const int64_t axis : op.constant_ints(1)) axes.insert(rank < 0 ? axis : resolve_axis(axis, rank));
  return builder.ints(std::vector(axes.begin(), axes.end()));
}

}  // namespace lanewise::tflite

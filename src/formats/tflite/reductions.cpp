// Reductions, normalisations and rankings.

#include "formats/tflite/reductions.h"

#include <set>

#include "formats/idioms.h"
#include "formats/tflite/mappings.h"

namespace lanewise::tflite {
namespace {

using namespace idioms;
using enum ElementType;

ValueId reduce(const Operator& op, const char* graph_op, ValueId x) {
  return op.builder.add(graph_op, {x, reduced_axes(op)},
                        {{"keepdims", op.options.flag(0)}, {"noop_with_empty_axes", true}});
}

void map_reduce(const Operator& op, const char* graph_op) {
  op.set_output(reduce(op, graph_op, size_of(op.input_info(0).type) >= 4 ? op.input(0) : op.real(0)));
}

void map_reduce_stored(const Operator& op, const char* graph_op) { op.set_output(reduce(op, graph_op, op.input(0))); }

void map_arg_extreme(const Operator& op, const char* graph_op) {
  op.set_output(op.builder.add(graph_op, {op.input(0)}, {{"axis", op.constant_int(1)}, {"keepdims", false}}));
}

void map_cumsum(const Operator& op, const char*) {
  op.set_output(op.builder.add("CumSum", {op.input(0), op.input(1)},
                               {{"exclusive", op.options.flag(0)}, {"reverse", op.options.flag(1)}}));
}

void map_top_k(const Operator& op, const char*) {
  const ValueId inputs[] = {op.input(0), as_list(op.builder, op.input(1))};
  const std::vector<ValueId> outputs = op.builder.add_with_outputs("TopK", inputs, 2, {{"axis", -1}});
  op.set_output(outputs[0], 0);
  op.set_output(outputs[1], 1);
}

void map_softmax(const Operator& op, const char*) {
  const auto beta = op.options.scalar<float>(0);
  op.set_output(op.builder.add("Softmax", {beta == 1 ? op.real(0) : with_number(op.builder, "Mul", op.real(0), beta)}));
}

void map_log_softmax(const Operator& op, const char*) { op.set_output(op.builder.add("LogSoftmax", {op.real(0)})); }

void map_l2_normalization(const Operator& op, const char*) {
  constexpr double kSmallestNorm = 1e-6;
  Builder& builder = op.builder;
  const ValueId x = op.real(0);
  const ValueId norm =
      builder.add("Sqrt", {builder.add("ReduceSum", {builder.add("Mul", {x, x}), builder.ints({-1})})});
  const ValueId unit = builder.add("Div", {x, with_number(builder, "Max", norm, kSmallestNorm)});
  op.set_output(op.activate(unit, op.activation(0)));
}

void map_local_response(const Operator& op, const char*) {
  enum : uint8_t { kRadius, kBias, kAlpha, kBeta };
  const int64_t size = int64_t{2} * op.options.scalar<int32_t>(kRadius) + 1;
  // TFLite's alpha is for the sum of the squares, not their mean.
  op.set_output(local_response_norm(op.builder, op.real(0), size, op.options.scalar<float>(kBias),
                                    op.options.scalar<float>(kAlpha) * static_cast<double>(size),
                                    op.options.scalar<float>(kBeta)));
}

/// V4 gives indices and their count; V5 also takes `sigma`, and gives scores in between.
void map_non_max_suppression(const Operator& op, const char*) {
  const bool is_soft = op.type.ends_with('5');
  const ValueId inputs[] = {op.input(0), op.input(1), op.input(2),
                            op.input(3), op.input(4), is_soft ? op.input(5) : kNoValue};
  const std::vector<ValueId> outputs = op.builder.add_with_outputs("SuppressBoxes", inputs, 3);
  op.set_output(outputs[0], 0);
  if (is_soft) op.set_output(outputs[1], 1);
  op.set_output(outputs[2], is_soft ? 2 : 1);
}

constexpr Mapping kMappings[] = {
    {"ARG_MAX", map_arg_extreme, "ArgMax"},
    {"ARG_MIN", map_arg_extreme, "ArgMin"},
    {"CUMSUM", map_cumsum},
    {"L2_NORMALIZATION", map_l2_normalization},
    {"LOCAL_RESPONSE_NORMALIZATION", map_local_response},
    {"LOG_SOFTMAX", map_log_softmax},
    {"MEAN", map_reduce, "ReduceMean"},
    {"NON_MAX_SUPPRESSION_V4", map_non_max_suppression},
    {"NON_MAX_SUPPRESSION_V5", map_non_max_suppression},
    {"REDUCE_ALL", map_reduce_stored, "ReduceMin"},
    {"REDUCE_ANY", map_reduce_stored, "ReduceMax"},
    {"REDUCE_MAX", map_reduce_stored, "ReduceMax"},
    {"REDUCE_MIN", map_reduce_stored, "ReduceMin"},
    {"REDUCE_PROD", map_reduce, "ReduceProd"},
    {"SOFTMAX", map_softmax},
    {"SUM", map_reduce, "ReduceSum"},
    {"TOPK_V2", map_top_k},
};

}  // namespace

std::span<const Mapping> reduction_mappings() { return kMappings; }

ValueId reduced_axes(const Operator& op) {
  Builder& builder = op.builder;
  if (!builder[op.input(1)].constant) return as_list(builder, op.input(1));
  const int rank = builder[op.input(0)].rank();
  // A scalar is left as it is, whatever the axes.
  if (rank == 0) return builder.ints({});
  std::set<int64_t> axes;
  for (const int64_t axis : op.constant_ints(1)) axes.insert(rank < 0 ? axis : resolve_axis(axis, rank));
  return builder.ints(std::vector(axes.begin(), axes.end()));
}

}  // namespace lanewise::tflite

#include "backends/simd/lowering/fill_lanes.h"

#include "ops/quantized/ops.h"
#include "ops/shape_rules.h"
#include "passes/rewriter.h"

namespace lanewise {
namespace {

/// With more outputs than this for each channel, a product for each does as well.
constexpr int64_t kMostRepeats = 8;

bool repeat_channels(Rewriter& graph, Node node) {
  const Value& input = graph[node.inputs[0]];
  const Value& weights = graph[node.inputs[1]];
  const int64_t groups = node.attributes[attr::groups];
  if (groups < 2 || input.rank() < 3 || input.shape->back() != groups || weights.rank() < 3 ||
      weights.shape->back() != 1)
    return false;
  const int64_t outputs = (*weights.shape)[0];
  if (outputs <= groups || outputs % groups != 0 || outputs / groups > kMostRepeats) return false;
  std::vector<int64_t> sources;
  for (int64_t output = 0; output < outputs; ++output) sources.push_back(output / (outputs / groups));
  const ValueId old = node.outputs[0];
  node.inputs[0] = graph.add(ops::Gather, {node.inputs[0], graph.ints(sources)}, {{attr::axis, -1}});
  node.attributes.set({attr::groups, outputs});
  return graph.replace(old, graph.add_copy(std::move(node)));
}

bool turn_lines(Rewriter& graph, Node node) {
  const int rank = graph[node.inputs[0]].rank();
  const int64_t axis = node.attributes[attr::line_axis];
  if (axis < -rank || axis >= rank - 1 || axis == -1) return false;
  Shape order = first_axes(rank);
  std::swap(order[resolve_axis(axis, rank)], order.back());
  const ValueId old = node.outputs[0];
  node.inputs[0] = graph.add(ops::Transpose, {node.inputs[0]}, {{attr::perm, order}});
  node.attributes.set({attr::line_axis, -1});
  return graph.replace(old, graph.add(ops::Transpose, {graph.add_copy(std::move(node))}, {{attr::perm, order}}));
}

}  // namespace

void fill_lanes(Graph& graph) {
  Rewriter::apply(graph, [](Rewriter& rewriter, const Node& node) {
    if (node.is(ops::Conv) || node.is(ops::ConvTranspose)) return repeat_channels(rewriter, node);
    return node.is(ops::QuantizedSoftmax) && turn_lines(rewriter, node);
  });
}

}  // namespace lanewise

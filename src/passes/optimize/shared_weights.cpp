#include "passes/optimize/shared_weights.h"

#include <algorithm>
#include <unordered_map>

#include "ops/standard/ops.h"

namespace lanewise {

bool are_shared(const Rewriter& graph, ValueId weights) {
  constexpr int64_t kLeastBytes = 256 << 10;
  return graph.uses(weights) > 1 && graph[weights].constant && graph[weights].constant->bytes() >= kLeastBytes;
}

void join_equal_weights(Graph& graph) {
  std::unordered_map<const Constant*, ValueId> values;
  for (Node& node : graph.nodes) {
    const Constant* weights = node.has(kLayer) ? graph.values[node.inputs[1]].constant.get() : nullptr;
    if (weights) node.inputs[1] = values.try_emplace(weights, node.inputs[1]).first->second;
  }
}

void take_out_unshared_biases(Graph& graph) {
  const auto bias_of = [&](const Node& node) {
    return node.input(2) == kNoValue ? nullptr : graph.values[node.inputs[2]].constant.get();
  };
  // By the weights: the bias of their latest layer, and whether another layer's differs.
  std::vector<std::optional<const Constant*>> latest_biases(graph.values.size());
  std::vector<bool> have_several(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (!node.has(kLayer) || node.has(kQuantized)) continue;
    std::optional<const Constant*>& latest = latest_biases[node.inputs[1]];
    if (latest && *latest != bias_of(node)) have_several[node.inputs[1]] = true;
    latest = bias_of(node);
  }
  if (std::ranges::count(have_several, true) == 0) return;
  Rewriter::apply(graph, [&](Rewriter& rewriter, const Node& node) {
    if (!node.has(kLayer) || node.has(kQuantized) || !bias_of(node)) return false;
    const Value& result = rewriter[node.outputs[0]];
    const bool fits = result.rank() > 0 && bias_of(node)->shape() == Shape{result.shape->back()};
    if (!fits || !have_several[node.inputs[1]] || !are_shared(rewriter, node.inputs[1])) return false;
    const ValueId product = rewriter.add(node.type, std::span(node.inputs).first(2), node.attributes);
    return rewriter.replace(node, rewriter.add(ops::Add, {product, node.inputs[2]}));
  });
}

}  // namespace lanewise

#include "passes/quantized/fuse_quantized.h"

#include <unordered_map>

#include "ops/quantized/ops.h"
#include "passes/quantized/rules.h"

namespace lanewise {
namespace {

bool fold_weights(Rewriter& rewriter, const Node& node) {
  return node.is(ops::DequantizeWeights) && rewriter.replace(node, quantized::real_weights(rewriter, node));
}

/// Hybrid layers that read one tensor, such as an attention's three projections, each arrive with a DynamicQuantize.
void share_dynamic_quantize(Graph& graph) {
  std::unordered_map<ValueId, ValueId> stored_forms;
  Rewriter::apply(graph, [&](Rewriter& rewriter, const Node& node) {
    if (!node.is(ops::DynamicQuantize)) return false;
    const Node* first = rewriter.producer(stored_forms.try_emplace(node.inputs[0], node.outputs[0]).first->second);
    const auto agrees = [&](const auto& key) { return first->attributes[key] == node.attributes[key]; };
    if (!first || !agrees(attr::rule) || !agrees(attr::axis)) return false;
    for (size_t i = 0; i < node.outputs.size(); ++i) rewriter.replace(node.outputs[i], first->outputs[i]);
    return true;
  });
}

}  // namespace

void fuse_quantized(Graph& graph) {
  for (const auto rule : {quantized::sink_dequantize, quantized::grow_layer, quantized::lift_quantize,
                          quantized::compose_tables, fold_weights}) {
    Rewriter::apply(graph, rule);
  }
  share_dynamic_quantize(graph);
}

}  // namespace lanewise

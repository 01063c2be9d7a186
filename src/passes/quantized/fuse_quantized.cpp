#include "passes/quantized/fuse_quantized.h"

#include <algorithm>
#include <unordered_map>

#include "passes/quantized/rules.h"

namespace lanewise {
namespace {

bool is_quantized(const Node& node) { return node.type.starts_with("Quantize") || node.type.starts_with("Dequantize"); }

bool fold_weights(Rewriter& rewriter, const Node& node) {
  return node.is("DequantizeWeights") && rewriter.replace(node, quantized::real_weights(rewriter, node));
}

/// Hybrid layers that read one tensor, such as an attention's three projections, each arrive with a DynamicQuantize.
void share_dynamic_quantize(Graph& graph) {
  std::unordered_map<ValueId, ValueId> stored_forms;
  Rewriter::apply(graph, [&](Rewriter& rewriter, const Node& node) {
    if (!node.is("DynamicQuantize")) return false;
    const Node* first = rewriter.producer(stored_forms.try_emplace(node.inputs[0], node.outputs[0]).first->second);
    for (const char* name : {"rule", "axis"}) {
      if (!first || first->attributes.integer(name, 0) != node.attributes.integer(name, 0)) return false;
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) rewriter.replace(node.outputs[i], first->outputs[i]);
    return true;
  });
}

}  // namespace

void fuse_quantized(Graph& graph) {
  if (std::none_of(graph.nodes.begin(), graph.nodes.end(), is_quantized)) return;
  for (const auto rule : {quantized::sink_dequantize, quantized::grow_layer, quantized::lift_quantize,
                          quantized::compose_tables, fold_weights}) {
    Rewriter::apply(graph, rule);
  }
  share_dynamic_quantize(graph);
}

}  // namespace lanewise

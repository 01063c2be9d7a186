#include "passes/fuse_quantized.h"

#include <algorithm>

#include "passes/quantized/rules.h"

namespace lanewise {
namespace {

bool is_quantized(const Node& node) { return node.type.starts_with("Quantize") || node.type.starts_with("Dequantize"); }

bool fold_weights(Rewriter& rewriter, const Node& node) {
  return node.is("DequantizeWeights") && rewriter.replace(node, quantized::real_weights(rewriter, node));
}

}  // namespace

void fuse_quantized(Graph& graph) {
  if (std::none_of(graph.nodes.begin(), graph.nodes.end(), is_quantized)) return;
  for (const auto rule : {quantized::sink_dequantize, quantized::grow_product, quantized::lift_quantize,
                          quantized::compose_tables, fold_weights}) {
    Rewriter::apply(graph, rule);
  }
}

}  // namespace lanewise

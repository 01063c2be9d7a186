#include "passes/drop_unused_branch_outputs.h"

#include "ops/standard/ops.h"

namespace lanewise {

void drop_unused_branch_outputs(Graph& graph) {
  remove_unused(graph);
  const std::vector<int> uses = count_uses(graph);
  for (Node& node : graph.nodes) {
    for (Graph& subgraph : node.subgraphs) {
      if (node.is(ops::If)) {
        std::vector<ValueId> kept;
        for (size_t i = 0; i < node.outputs.size(); ++i) {
          if (uses[node.outputs[i]] > 0) kept.push_back(subgraph.outputs[i]);
        }
        subgraph.outputs = std::move(kept);
      }
      drop_unused_branch_outputs(subgraph);
    }
    if (node.is(ops::If)) std::erase_if(node.outputs, [&](ValueId id) { return uses[id] == 0; });
  }
}

}  // namespace lanewise

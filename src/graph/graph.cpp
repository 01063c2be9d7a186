#include "graph/graph.h"

#include <algorithm>

#include "base/text.h"

namespace lanewise {

std::string Node::describe() const {
  const std::string_view shown_type = origin.empty() ? std::string_view(type->name) : origin;
  if (name.empty()) return text("an unnamed ", shown_type, " node");
  return text("node ", Quoted{name}, " (", shown_type, ")");
}

std::vector<int> count_uses(const Graph& graph) {
  std::vector<int> uses(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) {
      if (input != kNoValue) ++uses[input];
    }
  }
  for (const ValueId output : graph.outputs) ++uses[output];
  return uses;
}

void remove_unused(Graph& graph) {
  std::vector<uint8_t> needed(graph.values.size());
  for (const ValueId output : graph.outputs) needed[output] = true;
  std::deque<Node> kept;
  for (; !graph.nodes.empty(); graph.nodes.pop_back()) {
    Node& node = graph.nodes.back();
    if (std::none_of(node.outputs.begin(), node.outputs.end(), [&](ValueId id) { return needed[id]; })) continue;
    for (const ValueId input : node.inputs) {
      if (input != kNoValue) needed[input] = true;
    }
    kept.push_front(std::move(node));
  }
  graph.nodes = std::move(kept);
  for (size_t id = 0; id < needed.size(); ++id) {
    if (!needed[id]) graph.values[id].constant = nullptr;
  }
}

}  // namespace lanewise

#pragma once

#include <algorithm>

#include "graph/graph.h"

namespace lanewise {

/// The node that computes `id`, or null. It searches from the graph's end, for passes that start at a few outputs.
inline Node* find_producer(Graph& graph, ValueId id) {
  const auto found = std::find_if(graph.nodes.rbegin(), graph.nodes.rend(),
                                  [id](const Node& node) { return std::ranges::count(node.outputs, id) > 0; });
  return found == graph.nodes.rend() ? nullptr : &*found;
}

}  // namespace lanewise

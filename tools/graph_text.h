#pragma once

#include <string>

#include "base/function_ref.h"
#include "graph/graph.h"

namespace lanewise {

/// A line for each input and node, with subgraphs indented. `remark` may add to a node's line.
std::string graph_text(const Graph& graph, FunctionRef<std::string(const Graph&, const Node&)> remark);

}  // namespace lanewise

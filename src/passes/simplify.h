#pragma once

#include "graph/graph.h"

namespace lanewise {

/// Applies the rewrites that hold for every backend to this graph, not to its subgraphs.
void simplify(Graph& graph);

}  // namespace lanewise

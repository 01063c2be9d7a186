#pragma once

#include "graph/graph.h"

namespace lanewise {

/// Gathers float elementwise nodes into chains, and hands each chain the product that feeds it, if there is one.
void fuse_chains(Graph& graph);

}  // namespace lanewise

#pragma once

#include "graph/graph.h"

namespace lanewise {

/// Takes the outputs that nothing reads out of each If, at every depth, with the nodes and weights that only they need.
void drop_unused_branch_outputs(Graph& graph);

}  // namespace lanewise

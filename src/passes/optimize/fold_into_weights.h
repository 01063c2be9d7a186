#pragma once

#include "graph/graph.h"

namespace lanewise {

/// Gives each float convolution and matrix product the constant scales and shifts that follow it, batch
/// normalisation among them; gives windows the padding before them; and makes a pool over a whole image a reduction.
/// Large weights that several layers share are left as they are. It expects transposes to have been sunk.
void fold_into_weights(Graph& graph);

}  // namespace lanewise

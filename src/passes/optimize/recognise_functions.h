#pragma once

#include "graph/graph.h"

namespace lanewise {

/// Finds the functions that exporters spell out (GELU, SiLU, hard-swish, layer and RMS normalisation, small powers)
/// and puts the graph's own operators in their place.
void recognise_functions(Graph& graph);

}  // namespace lanewise

#pragma once

#include "graph/graph.h"

namespace lanewise {

/// Gives each float MatMul with a constant matrix int8 weights, with a scale for each output column. Its other
/// operand is quantized in each run, row by row. It does not enter subgraphs.
void quantize_weights(Graph& graph);

}  // namespace lanewise

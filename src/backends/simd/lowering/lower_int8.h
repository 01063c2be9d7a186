#pragma once

#include "backends/simd/settings.h"
#include "graph/graph.h"

namespace lanewise {

/// Makes activations unsigned between layers, and fuses residual additions and lookups into integer layers.
void lower_int8(Graph& graph, const SimdSettings& settings);

/// Does what the option `weights: 'int8'` asks for, if it is set.
void quantize_weights_if_asked(Graph& graph, const SimdSettings& settings);

}  // namespace lanewise

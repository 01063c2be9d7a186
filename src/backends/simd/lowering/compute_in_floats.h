#pragma once

#include "backends/simd/settings.h"
#include "graph/graph.h"

namespace lanewise {

/// Whether `node` works on 16-bit activations, for which there are no integer kernels.
bool has_wide_activations(const Graph& graph, const Node& node);

/// Turns the integer operators that have no tuned kernel into float ones between a Dequantize and a Quantize: those on
/// 16-bit activations, and those over volumes that `flatten_volumes` leaves. `exactRounding` keeps them as they are.
void compute_in_floats(Graph& graph, const SimdSettings& settings);

}  // namespace lanewise

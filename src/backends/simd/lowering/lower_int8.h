#pragma once

#include "backends/kernel.h"
#include "backends/simd/settings.h"

namespace lanewise {

/// Makes activations unsigned between layers, and fuses padding, residual adds and lookups into integer products.
void lower_int8(Graph& graph, const SimdSettings& settings);

/// The kernel for a node that computes on bytes; null for any other.
KernelPtr compile_int8(const Graph& graph, const Node& node, const SimdSettings& settings);

/// The operations per second of the fastest GEMM tile, with its operands in the first-level cache, measured now.
double measure_int8_ceiling(const SimdSettings& settings);

}  // namespace lanewise

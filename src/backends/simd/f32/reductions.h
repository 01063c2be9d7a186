#pragma once

#include "backends/kernel.h"
#include "backends/simd/settings.h"

namespace lanewise {

/// Float reductions, softmax and layer normalisation.
KernelPtr compile_reduction(const Graph& graph, const Node& node, const SimdSettings& settings);

/// Float MaxPool and AveragePool.
KernelPtr compile_pool(const Graph& graph, const Node& node, const SimdSettings& settings);

}  // namespace lanewise

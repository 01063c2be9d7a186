#pragma once

#include "backends/kernel.h"
#include "backends/simd/settings.h"

namespace lanewise {

/// RotaryEmbedding and WriteCache; null for any other node.
KernelPtr compile_positions(const Graph& graph, const Node& node, const SimdSettings& settings);

}  // namespace lanewise

#pragma once

#include "backends/kernel.h"
#include "backends/simd/settings.h"

namespace lanewise {

/// Attention and RotaryEmbedding. Each gives null for a node that is not its own.
KernelPtr compile_attention(const Graph& graph, const Node& node, const SimdSettings& settings);
KernelPtr compile_rotation(const Graph& graph, const Node& node, const SimdSettings& settings);

}  // namespace lanewise

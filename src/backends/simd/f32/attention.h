#pragma once

#include "backends/kernel.h"
#include "backends/simd/settings.h"

namespace lanewise {

/// Attention that does not also give its scores; null for any other node.
KernelPtr compile_attention(const Graph& graph, const Node& node, const SimdSettings& settings);

}  // namespace lanewise

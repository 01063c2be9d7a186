#pragma once

#include "backends/kernel.h"
#include "backends/simd/settings.h"

namespace lanewise {

/// MatMulNBits with constant weights; null for any other node.
KernelPtr compile_nbit_gemm(const Graph& graph, const Node& node, const SimdSettings& settings);

}  // namespace lanewise

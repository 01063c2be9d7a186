#pragma once

#include "backends/kernel.h"
#include "backends/simd/settings.h"

namespace lanewise {

/// Casts of bool, 8-bit and int32 tensors to float32, and comparisons of float32 and int32 ones.
KernelPtr compile_conversion(const Graph& graph, const Node& node, const SimdSettings& settings);

}  // namespace lanewise

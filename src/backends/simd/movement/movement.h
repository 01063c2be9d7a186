#pragma once

#include "backends/kernel.h"
#include "backends/simd/settings.h"

namespace lanewise {

/// Transpose, Slice, Split, Concat, Pad and Expand, for elements of any type.
KernelPtr compile_movement(const Graph& graph, const Node& node, const SimdSettings& settings);

/// Nearest Resize of any type, and filtering Resize of floats.
KernelPtr compile_resize(const Graph& graph, const Node& node, const SimdSettings& settings);

}  // namespace lanewise

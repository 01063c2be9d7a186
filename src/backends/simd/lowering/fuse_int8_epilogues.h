#pragma once

#include "backends/simd/settings.h"
#include "graph/graph.h"

namespace lanewise::simd_int8 {

/// Folds a Pad into the convolution after it, and a residual add and then a Lookup into the product before them.
/// A fused product keeps its operator's name. It gains the residual as an input, and the attribute `table`.
void fuse_epilogues(Graph& graph, const SimdSettings& settings);

/// The attributes of the QuantizedAdd within a fused product, whose first operand is the product.
Attributes residual_attributes(const Attributes& fused);

}  // namespace lanewise::simd_int8

#pragma once

#include "backends/simd/settings.h"
#include "graph/graph.h"

namespace lanewise::simd_int8 {

/// Makes a residual addition, and then a Lookup, the `Epilogue` of the integer layer before them.
void fuse_epilogues(Graph& graph, const SimdSettings& settings);

}  // namespace lanewise::simd_int8

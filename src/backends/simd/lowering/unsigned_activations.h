#pragma once

#include "graph/graph.h"

namespace lanewise::simd_int8 {

/// Rewrites int8 activations as uint8 ones with the same meaning, which the kernels read as they lie. Each operator
/// is made to give uint8, followed by a Lookup that flips the top bit; the next reads past that Lookup, so it only
/// remains where a true int8 tensor is needed. Any function of one byte becomes a Lookup, and chains of them one.
void make_activations_unsigned(Graph& graph);

}  // namespace lanewise::simd_int8

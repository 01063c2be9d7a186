#pragma once

#include "backends/kernel.h"
#include "backends/simd/f32/attention_weights.h"

namespace lanewise {

/// Attention for so few queries, such as one new token's, that packing the keys and values would cost more than it
/// saves. Their sizes must be multiples of four.
Task plan_attention_rows(const AttentionWeights& weights, int threads);

}  // namespace lanewise

#pragma once

#include <cstddef>
#include <cstdint>

namespace lanewise::kernels {

/// Each of `count` output items is a weighted sum of `taps` input items, where an item is `length` floats:
/// out[i] = the sum over t of weights[i * taps + t] * input[indices[i * taps + t]].
/// No multiply-add is fused, so that resized bytes are the same on every CPU.
void blend_items(const float* input, const int32_t* indices, const float* weights, size_t taps, size_t count,
                 size_t length, float* out);

}  // namespace lanewise::kernels

#pragma once

#include <bit>

#include "kernels/vector.h"

// Whether floats may be rounded to integers of one scale. Sizes are multiples of four.

namespace lanewise::kernels {

/// NaN if any value is.
LANEWISE_INLINE float largest_magnitude(const float* values, size_t size) {
  // Compared as integers, a NaN is the largest.
  I32x4 magnitudes(std::bit_cast<int32_t>(1e-30F));
  LANEWISE_ROLLED for (size_t i = 0; i < size; i += 4) {
    magnitudes = xsimd::max(magnitudes, xsimd::bitwise_cast<int32_t>(xsimd::abs(load(values + i))));
  }
  return std::bit_cast<float>(xsimd::reduce_max(magnitudes));
}

/// Whether at least half of the values that are not zero lie below `bound`. The weights of the large ones
/// may be zero, and the result then depends on the small ones alone.
LANEWISE_INLINE bool has_outliers(const float* values, size_t size, float bound) {
  const F32x4 least_resolved(bound);
  I32x4 resolved(0);
  I32x4 present(0);
  LANEWISE_ROLLED for (size_t i = 0; i < size; i += 4) {
    const F32x4 magnitudes = xsimd::abs(load(values + i));
    resolved -= xsimd::bitwise_cast<int32_t>(xsimd::bitwise_cast(magnitudes >= least_resolved));
    present -= xsimd::bitwise_cast<int32_t>(xsimd::bitwise_cast(magnitudes != F32x4(0.0F)));
  }
  const int32_t count = xsimd::reduce_add(present);
  return count != 0 && 2 * xsimd::reduce_add(resolved) <= count;
}

}  // namespace lanewise::kernels

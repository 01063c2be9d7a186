#pragma once

#include "kernels/vector.h"

namespace lanewise::kernels {

/// Copies a 4x4 block of 32-bit elements, turning its rows into columns. Strides are in elements.
LANEWISE_INLINE void transpose_4x4(const float* from, size_t from_stride, float* to, size_t to_stride) {
  const F32x4 a = load(from);
  const F32x4 b = load(from + from_stride);
  const F32x4 c = load(from + 2 * from_stride);
  const F32x4 d = load(from + 3 * from_stride);
  const F32x4 ac_low = xsimd::zip_lo(a, c);
  const F32x4 bd_low = xsimd::zip_lo(b, d);
  const F32x4 ac_high = xsimd::zip_hi(a, c);
  const F32x4 bd_high = xsimd::zip_hi(b, d);
  store(to, xsimd::zip_lo(ac_low, bd_low));
  store(to + to_stride, xsimd::zip_hi(ac_low, bd_low));
  store(to + 2 * to_stride, xsimd::zip_lo(ac_high, bd_high));
  store(to + 3 * to_stride, xsimd::zip_hi(ac_high, bd_high));
}

}  // namespace lanewise::kernels

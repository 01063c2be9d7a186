#pragma once

#include <cstdint>

#include "kernels/elementwise.h"

namespace lanewise::kernels {

/// Converts as the operator Cast does: integers narrow by wrapping around, and reals become int64 first, by
/// saturating truncation. A pair that is not listed below takes a series of these.
template <class From, class To>
struct Convert {
  static const ElementwiseFunction kFunction;
};

/// Between float32 and the bits of a float16, rounding ties to even.
extern const ElementwiseFunction kWidenHalves, kNarrowToHalves;

extern template struct Convert<int8_t, int32_t>;
extern template struct Convert<uint8_t, int32_t>;
extern template struct Convert<int16_t, int32_t>;
extern template struct Convert<uint16_t, int32_t>;
extern template struct Convert<uint32_t, int64_t>;
extern template struct Convert<int32_t, bool>;
extern template struct Convert<int32_t, uint8_t>;
extern template struct Convert<int32_t, uint16_t>;
extern template struct Convert<int32_t, int64_t>;
extern template struct Convert<int32_t, float>;
extern template struct Convert<int64_t, bool>;
extern template struct Convert<int64_t, int32_t>;
extern template struct Convert<int64_t, float>;
extern template struct Convert<int64_t, double>;
extern template struct Convert<float, bool>;
extern template struct Convert<float, int32_t>;
extern template struct Convert<float, int64_t>;
extern template struct Convert<float, double>;
extern template struct Convert<double, bool>;
extern template struct Convert<double, int64_t>;
extern template struct Convert<double, float>;

}  // namespace lanewise::kernels

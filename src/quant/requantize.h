#pragma once

#include <algorithm>
#include <cstdint>

#include "base/element_type.h"

namespace lanewise {

/// How an operator brings a result back to its stored type. Importers set it, as the attribute `rounding`.
enum class Rounding : uint8_t {
  /// ONNX: multiply in float32, then round to the nearest integer, ties to even.
  kNearestEven,
  /// TFLite: multiply in fixed point and round twice. Where it computes in floats, ties go away from zero.
  kFixedPoint,
};

/// The positive real number value * 2^(shift - 31), with `value` in [2^30, 2^31), or zero. `shift` is in [-31, 30].
struct Multiplier {
  int32_t value = 0;
  int32_t shift = 0;

  static Multiplier from(double real);
};

/// a * b / 2^31 to the nearest integer, ties upwards. It saturates.
inline int32_t doubling_high_product(int32_t a, int32_t b) {
  return static_cast<int32_t>(std::min<int64_t>((int64_t{a} * b + (1 << 30)) >> 31, INT32_MAX));
}

/// x / 2^bits to the nearest integer, ties away from zero. `bits` is in [0, 62].
inline int32_t rounding_shift_right(int32_t x, int bits) {
  if (bits == 0) return x;
  return static_cast<int32_t>((int64_t{x} + (int64_t{1} << (bits - 1)) - (x < 0 ? 1 : 0)) >> bits);
}

/// x * multiplier, rounded once in the product and again in the shift. The shift to the left wraps.
inline int32_t multiply_rounding_twice(int32_t x, Multiplier multiplier) {
  const auto raised = static_cast<int32_t>(static_cast<uint32_t>(x) << std::max(multiplier.shift, 0));
  return rounding_shift_right(doubling_high_product(raised, multiplier.value), std::max(-multiplier.shift, 0));
}

/// The form for the 48-bit sums of int16 activations: it keeps 15 bits of the multiplier and rounds once.
int32_t multiply_wide(int64_t x, Multiplier multiplier);

/// Rounds to the nearest integer under `rounding`'s rule for ties. It saturates at +-2^30, and NaN gives 0.
int32_t round_to_integer(float real, Rounding rounding);

/// The stored values that a result may take.
struct StoredRange {
  int32_t min = 0;
  int32_t max = 0;

  /// The whole range of an integer type of up to 32 bits.
  static StoredRange of(ElementType type);
  int32_t clamp(int64_t value) const { return static_cast<int32_t>(std::clamp<int64_t>(value, min, max)); }
};

}  // namespace lanewise

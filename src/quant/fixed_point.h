#pragma once

#include <array>
#include <cstdint>

#include "base/function_ref.h"
#include "quant/requantize.h"

// The functions that TFLite evaluates without floats, with its approximations and in its order of rounding.

namespace lanewise {

/// Signed fixed-point numbers of 16 or 32 bits. "Qm" has m integer bits, a sign bit, and the rest for the fraction.
class FixedPoint {
 public:
  explicit constexpr FixedPoint(int bits) : fraction_bits_(bits - 1) {}

  /// The Q(m + n) product of a Qm and a Qn, to the nearest, ties upwards.
  int32_t multiply(int32_t a, int32_t b) const;
  /// x * 2^bits, saturating.
  int32_t shift_left(int32_t x, int bits) const { return saturate(int64_t{x} << bits); }
  int32_t saturate(int64_t x) const { return StoredRange{-largest() - 1, largest()}.clamp(x); }
  /// A Q31 number, such as a multiplier's value, as a Q0 of this width.
  int32_t narrow(int32_t x) const { return saturate(rounding_shift_right(x, 31 - fraction_bits_)); }

  /// These take an argument with `integer_bits` integer bits, and give a Q0. The first needs x <= 0.
  int32_t exp(int32_t x, int integer_bits) const;
  int32_t logistic(int32_t x, int integer_bits) const;
  int32_t tanh(int32_t x, int integer_bits) const;
  /// 1 / (1 + x), for x in [0, 1). Both are Q0.
  int32_t reciprocal_of_one_plus(int32_t x) const { return shift_left(two_over_one_plus(x), 1); }

 private:
  int32_t largest() const { return INT32_MAX >> (31 - fraction_bits_); }
  int32_t exp_near_zero(int32_t x) const;
  /// In Q2.
  int32_t two_over_one_plus(int32_t x) const;

  int fraction_bits_;
};

inline constexpr FixedPoint kFixed16(16);
inline constexpr FixedPoint kFixed32(32);

/// 1 / sqrt(x), for a whole number x >= 0.
Multiplier inverse_square_root(int32_t x);

/// A function of an int16, as 512 straight pieces.
class PiecewiseTable {
 public:
  /// For `function` over the reals of the input, with an output whose zero point is 0.
  PiecewiseTable(FunctionRef<float(float)> function, float input_scale, int32_t input_zero_point, float output_scale);
  /// `x` saturates to int16.
  int32_t operator()(int64_t x) const;

 private:
  static constexpr int kPieces = 512;
  std::array<int16_t, kPieces + 1> knots_{};
};

}  // namespace lanewise

#pragma once

#include <array>
#include <cstdint>

#include "base/function_ref.h"
#include "quant/requantize.h"

// The functions that TFLite evaluates without floats, with its approximations and in its order of rounding.
// "Qm" is an int32 with m integer bits and 31 - m fraction bits.

namespace lanewise {

/// x * 2^bits, saturating.
int32_t saturating_shift_left(int32_t x, int bits);

/// e^x in Q0, for x <= 0 with `integer_bits` integer bits.
int32_t exp_of_negative(int32_t x, int integer_bits);

/// 1 / (1 + x), for x in [0, 1). Both are Q0.
int32_t reciprocal_of_one_plus(int32_t x);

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

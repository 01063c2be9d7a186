#include "quant/fixed_point.h"

#include <bit>
#include <cmath>

namespace lanewise {
namespace {

constexpr StoredRange kInt16Range{INT16_MIN, INT16_MAX};
constexpr StoredRange kInt32Range{INT32_MIN, INT32_MAX};

/// A constant with `integer_bits` integer bits.
int32_t fixed(double real, int integer_bits) {
  return static_cast<int32_t>(std::llround(std::ldexp(real, 31 - integer_bits)));
}

/// e^x for x in [-1/4, 0), both Q0: a Taylor series of four terms around -1/8.
int32_t exp_near_zero(int32_t x) {
  static const int32_t at_centre = fixed(std::exp(-0.125), 0);
  static const int32_t third = fixed(1.0 / 3, 0);
  const int32_t d = x + (1 << 28);
  const int32_t d2 = doubling_high_product(d, d);
  const int32_t d3 = doubling_high_product(d2, d);
  const int32_t d4 = doubling_high_product(d2, d2);
  const int32_t tail = rounding_shift_right(doubling_high_product(rounding_shift_right(d4, 2) + d3, third) + d2, 1);
  return kInt32Range.clamp(int64_t{at_centre} + doubling_high_product(at_centre, d + tail));
}

}  // namespace

int32_t saturating_shift_left(int32_t x, int bits) { return kInt32Range.clamp(int64_t{x} << bits); }

int32_t exp_of_negative(int32_t x, int integer_bits) {
  // e^-(2^k) for k from -2 to 4.
  static const auto factors = [] {
    std::array<int32_t, 7> powers{};
    for (size_t i = 0; i < powers.size(); ++i) powers[i] = fixed(std::exp(-0.25 * (1 << i)), 0);
    return powers;
  }();
  if (x == 0) return INT32_MAX;
  const int quarter_bit = 29 - integer_bits;
  const int32_t quarter = 1 << quarter_bit;
  const int32_t fraction = (x & (quarter - 1)) - quarter;
  const int64_t quarters = (int64_t{fraction} - x) >> quarter_bit;
  if (quarters >> factors.size() != 0) return 0;
  int32_t result = exp_near_zero(saturating_shift_left(fraction, integer_bits));
  for (size_t i = 0; i < factors.size(); ++i) {
    if ((quarters >> i & 1) != 0) result = doubling_high_product(result, factors[i]);
  }
  return result;
}

int32_t reciprocal_of_one_plus(int32_t x) {
  // Newton's iteration for 1 / half, in Q2, from the best straight line.
  const auto half = static_cast<int32_t>((int64_t{x} + INT32_MAX + 1) / 2);
  int32_t estimate = fixed(48.0 / 17, 2) + doubling_high_product(half, fixed(-32.0 / 17, 2));
  for (int i = 0; i < 3; ++i) {
    const int32_t error = (1 << 29) - doubling_high_product(half, estimate);
    estimate += saturating_shift_left(doubling_high_product(estimate, error), 2);
  }
  return saturating_shift_left(estimate, 1);
}

Multiplier inverse_square_root(int32_t x) {
  if (x <= 1) return {INT32_MAX, 0};
  // Bring x into [2^27, 2^29) by powers of four, then run Newton's iteration in Q3.
  int right_shift = 11;
  for (; x >= 1 << 29; x /= 4) ++right_shift;
  const int pairs = (std::countl_zero(static_cast<uint32_t>(x)) - 1) / 2 - 1;
  right_shift -= pairs;
  const int32_t half = rounding_shift_right((x << 2 * pairs) >> 1, 1);
  int32_t estimate = 1 << 28;
  for (int i = 0; i < 5; ++i) {
    const int32_t cube =
        saturating_shift_left(doubling_high_product(doubling_high_product(estimate, estimate), estimate), 6);
    estimate = saturating_shift_left(doubling_high_product(3 << 27, estimate) - doubling_high_product(half, cube), 3);
  }
  estimate = doubling_high_product(estimate, fixed(std::sqrt(0.5), 0));
  return right_shift < 0 ? Multiplier{estimate << -right_shift, 0} : Multiplier{estimate, -right_shift};
}

PiecewiseTable::PiecewiseTable(FunctionRef<float(float)> function, float input_scale, int32_t input_zero_point,
                               float output_scale) {
  const float first = input_scale * static_cast<float>(INT16_MIN - input_zero_point);
  const float last = input_scale * static_cast<float>(INT16_MAX - input_zero_point);
  const float step = (last - first) / kPieces;
  const float gain = 65536.0F / (output_scale * INT16_MAX - output_scale * INT16_MIN);
  const auto store = [](float value) {
    return static_cast<int16_t>(kInt16Range.clamp(round_to_integer(value, Rounding::kFixedPoint)));
  };
  for (int i = 0; i < kPieces; ++i) {
    const float x = first + static_cast<float>(i) * step;
    const float start = std::round(function(x) * gain);
    const float end = function(first + static_cast<float>(i + 1) * step) * gain;
    // Each knot gives way by half of the error at the middle of its piece.
    const float error = std::round((end + start) / 2) - std::round(function(x + step / 2) * gain);
    knots_[i] = store(start - std::round(error / 2));
  }
  knots_[kPieces] = store(function(last) * gain);
}

int32_t PiecewiseTable::operator()(int64_t x) const {
  const int32_t position = kInt16Range.clamp(x) - INT16_MIN;
  const int32_t start = knots_[position >> 7];
  const auto slope = static_cast<int16_t>(knots_[(position >> 7) + 1] - start);
  return static_cast<int16_t>(start + ((slope * (position & 127) + 64) >> 7));
}

}  // namespace lanewise

#include "quant/fixed_point.h"

#include <bit>
#include <cmath>

namespace lanewise {
namespace {

/// A 32-bit constant with `integer_bits` integer bits.
constexpr int32_t fixed(double real, int integer_bits) {
  return static_cast<int32_t>(real * static_cast<double>(int64_t{1} << (31 - integer_bits)) + (real < 0 ? -0.5 : 0.5));
}

/// e^-(2^k) in Q0, for k from -3 to 4.
const std::array<int32_t, 8>& exponentials() {
  static const auto table = [] {
    std::array<int32_t, 8> powers{};
    for (size_t i = 0; i < powers.size(); ++i) powers[i] = fixed(std::exp(-0.125 * (1 << i)), 0);
    return powers;
  }();
  return table;
}

}  // namespace

int32_t FixedPoint::multiply(int32_t a, int32_t b) const {
  return saturate((int64_t{a} * b + (1 << (fraction_bits_ - 1))) >> fraction_bits_);
}

// For x in [-1/4, 0): a Taylor series of four terms around -1/8.
int32_t FixedPoint::exp_near_zero(int32_t x) const {
  const int32_t at_centre = narrow(exponentials()[0]);
  const int32_t d = x + (1 << (fraction_bits_ - 3));
  const int32_t d2 = multiply(d, d);
  const int32_t high_terms = rounding_shift_right(multiply(d2, d2), 2) + multiply(d2, d);
  const int32_t tail = rounding_shift_right(multiply(high_terms, narrow(fixed(1.0 / 3, 0))) + d2, 1);
  return saturate(int64_t{at_centre} + multiply(at_centre, d + tail));
}

int32_t FixedPoint::exp(int32_t x, int integer_bits) const {
  if (x == 0) return largest();
  const int quarter_bit = fraction_bits_ - 2 - integer_bits;
  const int32_t quarter = 1 << quarter_bit;
  const int32_t fraction = (x & (quarter - 1)) - quarter;
  int64_t quarters = (int64_t{fraction} - x) >> quarter_bit;
  int32_t result = exp_near_zero(shift_left(fraction, integer_bits));
  for (size_t i = 1; i < exponentials().size(); ++i, quarters /= 2) {
    if (quarters % 2 != 0) result = multiply(result, narrow(exponentials()[i]));
  }
  return quarters == 0 ? result : 0;
}

// Newton's iteration, from the best straight line.
int32_t FixedPoint::two_over_one_plus(int32_t x) const {
  const auto half = static_cast<int32_t>((int64_t{x} + largest() + 1) / 2);
  int32_t estimate = narrow(fixed(48.0 / 17, 2)) + multiply(half, narrow(fixed(-32.0 / 17, 2)));
  for (int i = 0; i < 3; ++i) {
    const int32_t error = (1 << (fraction_bits_ - 2)) - multiply(half, estimate);
    estimate += shift_left(multiply(estimate, error), 2);
  }
  return estimate;
}

int32_t FixedPoint::logistic(int32_t x, int integer_bits) const {
  if (x == 0) return 1 << (fraction_bits_ - 1);
  const int32_t of_magnitude = reciprocal_of_one_plus(exp(x < 0 ? x : -x, integer_bits));
  return x > 0 ? of_magnitude : largest() - of_magnitude;
}

int32_t FixedPoint::tanh(int32_t x, int integer_bits) const {
  if (x == 0) return 0;
  const int32_t plus_one = two_over_one_plus(exp(x < 0 ? x : -x, integer_bits + 1));
  const int32_t of_magnitude = shift_left(plus_one - (1 << (fraction_bits_ - 2)), 2);
  return x > 0 ? of_magnitude : -of_magnitude;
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
    const int32_t cube = kFixed32.shift_left(kFixed32.multiply(kFixed32.multiply(estimate, estimate), estimate), 6);
    estimate = kFixed32.shift_left(kFixed32.multiply(3 << 27, estimate) - kFixed32.multiply(half, cube), 3);
  }
  estimate = kFixed32.multiply(estimate, fixed(std::sqrt(0.5), 0));
  return right_shift < 0 ? Multiplier{estimate << -right_shift, 0} : Multiplier{estimate, -right_shift};
}

PiecewiseTable::PiecewiseTable(FunctionRef<float(float)> function, float input_scale, int32_t input_zero_point,
                               float output_scale) {
  const float first = input_scale * static_cast<float>(INT16_MIN - input_zero_point);
  const float last = input_scale * static_cast<float>(INT16_MAX - input_zero_point);
  const float step = (last - first) / kPieces;
  const float gain = 65536.0F / (output_scale * INT16_MAX - output_scale * INT16_MIN);
  const auto store = [](float value) {
    return static_cast<int16_t>(kFixed16.saturate(round_to_integer(value, Rounding::kFixedPoint)));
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
  const int32_t position = kFixed16.saturate(x) - INT16_MIN;
  const int32_t start = knots_[position >> 7];
  const auto slope = static_cast<int16_t>(knots_[(position >> 7) + 1] - start);
  return static_cast<int16_t>(start + ((slope * (position & 127) + 64) >> 7));
}

}  // namespace lanewise

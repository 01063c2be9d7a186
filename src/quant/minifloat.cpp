#include "quant/minifloat.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace lanewise {
namespace {

using enum Minifloat;

struct Layout {
  int exponent_bits;
  int mantissa_bits;
  int bias;
  /// The bits of the largest finite number. Those after it stand for an infinity, if there is one, and then for NaN.
  uint32_t largest;
};

constexpr Layout kLayouts[] = {
    {8, 7, 127, 0x7f7f}, {4, 3, 7, 0x7e}, {4, 3, 8, 0x7f},   {5, 2, 15, 0x7b},
    {5, 2, 16, 0x7f},    {2, 1, 1, 0x7},  {8, 0, 127, 0xfe},
};

const Layout& layout_of(Minifloat format) { return kLayouts[static_cast<size_t>(format)]; }
bool has_infinity(Minifloat format) { return format == kBfloat16 || format == kE5m2; }
bool has_one_zero(Minifloat format) { return format == kE4m3Uz || format == kE5m2Uz; }

float round_to_power(double x, bool saturates, PowerRounding rounding) {
  constexpr double kLeast = 0x1p-127;
  constexpr double kLargest = 0x1p127;
  const double size = std::clamp(std::fabs(x), kLeast, kLargest);
  if (std::isnan(x) || (size != std::fabs(x) && !saturates)) return NAN;
  const double below = std::ldexp(1, std::ilogb(size));
  const bool goes_up[] = {size > below, false, size >= 1.5 * below};
  return static_cast<float>(goes_up[static_cast<size_t>(rounding)] ? 2 * below : below);
}

}  // namespace

int bits_of(Minifloat format) { return format == kBfloat16 ? 16 : format == kE2m1 ? 4 : 8; }

float decode_minifloat(Minifloat format, uint32_t bits) {
  if (format == kBfloat16) return std::bit_cast<float>(bits << 16);
  const Layout& layout = layout_of(format);
  const uint32_t sign_bit = 1U << (layout.exponent_bits + layout.mantissa_bits);
  const uint32_t size = bits & (sign_bit - 1);
  const float sign = (bits & sign_bit) != 0 ? -1 : 1;
  if (size > layout.largest) return has_infinity(format) && size == layout.largest + 1 ? sign * INFINITY : NAN;
  if (bits == sign_bit && has_one_zero(format)) return NAN;
  const auto exponent = static_cast<int>(size >> layout.mantissa_bits);
  const uint32_t one = 1U << layout.mantissa_bits;
  const bool is_subnormal = exponent == 0 && format != kE8m0;
  const uint32_t mantissa = is_subnormal ? 2 * size : one + size % one;
  return sign * std::ldexp(static_cast<float>(mantissa), exponent - layout.bias - layout.mantissa_bits);
}

float round_to_minifloat(Minifloat format, double x, bool saturates, PowerRounding rounding) {
  if (format == kE8m0) return round_to_power(x, saturates, rounding);
  if (std::isnan(x)) return format == kE2m1 ? 0 : NAN;
  const Layout& layout = layout_of(format);
  if (std::isfinite(x) && x != 0) {
    const double step = std::ldexp(1, std::max(std::ilogb(x), 1 - layout.bias) - layout.mantissa_bits);
    x = std::nearbyint(x / step) * step;
  }
  const double largest = decode_minifloat(format, layout.largest);
  if (std::fabs(x) <= largest) return x == 0 && has_one_zero(format) ? 0 : static_cast<float>(x);
  if (saturates || format == kE2m1) return static_cast<float>(std::copysign(largest, x));
  return has_infinity(format) ? static_cast<float>(std::copysign(INFINITY, x)) : NAN;
}

}  // namespace lanewise

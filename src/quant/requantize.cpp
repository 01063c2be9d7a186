#include "quant/requantize.h"

#include <cmath>

#include "base/error.h"

namespace lanewise {

Multiplier Multiplier::from(double real) {
  constexpr Multiplier kLargest{INT32_MAX, 30};
  if (!(real > 0)) return {};
  if (std::isinf(real)) return kLargest;
  int shift = 0;
  int64_t value = std::llround(std::ldexp(std::frexp(real, &shift), 31));
  if (value > INT32_MAX) {
    value /= 2;
    ++shift;
  }
  if (shift < -31) return {};
  if (shift > 30) return kLargest;
  return {static_cast<int32_t>(value), shift};
}

int32_t multiply_wide(int64_t x, Multiplier multiplier) {
  constexpr int64_t kLargestSum = int64_t{1} << 47;
  const int64_t reduced = std::min<int64_t>((int64_t{multiplier.value} + (1 << 15)) >> 16, INT16_MAX);
  const int bits = std::max(15 - multiplier.shift, 1);
  const int64_t product = std::clamp(x, -kLargestSum, kLargestSum) * reduced;
  return StoredRange{INT32_MIN, INT32_MAX}.clamp((product + (int64_t{1} << (bits - 1))) >> bits);
}

int32_t round_to_integer(float real, Rounding rounding) {
  constexpr float kLimit = 1 << 30;
  if (std::isnan(real)) return 0;
  const float bounded = std::clamp(real, -kLimit, kLimit);
  return static_cast<int32_t>(rounding == Rounding::kNearestEven ? std::nearbyint(bounded) : std::round(bounded));
}

StoredRange StoredRange::of(ElementType type) {
  switch (type) {
    case ElementType::kInt8:
      return {INT8_MIN, INT8_MAX};
    case ElementType::kUint8:
      return {0, UINT8_MAX};
    case ElementType::kInt16:
      return {INT16_MIN, INT16_MAX};
    case ElementType::kUint16:
      return {0, UINT16_MAX};
    case ElementType::kInt32:
      return {INT32_MIN, INT32_MAX};
    default:
      fail(ErrorCode::kUnsupported, type, " cannot hold quantized values; int8, uint8, int16, uint16 and int32 can");
  }
}

}  // namespace lanewise

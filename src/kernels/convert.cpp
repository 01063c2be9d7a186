#include "kernels/convert.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/elementwise_loop.h"
#include "kernels/f32/map.h"
#include "kernels/f32/math.h"

namespace lanewise::kernels {
namespace {

template <class From, class To>
To converted(From x, From /*same*/) {
  if constexpr (std::is_floating_point_v<From> && std::is_same_v<To, int64_t>) {
    if (std::fabs(x) < 0x1p63F) return static_cast<int64_t>(x);
    return x > 0 ? INT64_MAX : x < 0 ? INT64_MIN : 0;
  } else {
    return static_cast<To>(x);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
  }
}

float wrapped_bits(float x, float /*same*/) {
  return std::bit_cast<float>(static_cast<int32_t>(converted<float, int64_t>(x, x)));
}

LANEWISE_INLINE F32x4 truncated_bits(F32x4 x) {
  const auto fits = xsimd::abs(x) < splat<0x1p31F>();
  return unless_unusual(fits, xsimd::bitwise_cast<float>(truncated(x)), wrapped_bits, x, x);
}

template <class From, class To>
constexpr ElementwiseFunction conversion() {
  constexpr bool kMixesKinds = std::is_floating_point_v<From> != std::is_floating_point_v<To>;
  if constexpr (std::is_same_v<From, float> && std::is_same_v<To, int32_t>) {
    return unary<truncated_bits, 10>();
  } else if constexpr (kMixesKinds && (std::is_same_v<From, int64_t> || std::is_same_v<To, int64_t>)) {
    return {map_singly<From, converted<From, To>, false>, 20};
  } else {
    return {map_in_vectors<From, converted<From, To>, false, 64 / std::max(sizeof(From), sizeof(To))>, 4};
  }
}

float widen_half(uint16_t half, uint16_t /*same*/) {
  const uint32_t bits = half;
  const int32_t magnitude = half & 0x7fff;
  const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
  const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return std::bit_cast<float>((bits & 0x8000) << 16 | (magnitude < 0x0400 ? subnormal : normal));
}

uint16_t narrow_to_half(uint32_t bits, uint32_t /*same*/) {
  const uint32_t magnitude = bits & 0x7fffffff;
  const uint32_t normal = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  // Beside a half, whose last place is 2^-24, the addition itself rounds.
  const uint32_t subnormal = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - (126U << 23);
  const uint32_t finite = magnitude < 113U << 23 ? subnormal : std::min(normal, 0x7c00U);
  return static_cast<uint16_t>((bits >> 16 & 0x8000) | (magnitude > 0x7f800000 ? 0x7e00 : finite));
}

}  // namespace

template <class From, class To>
const ElementwiseFunction Convert<From, To>::kFunction = conversion<From, To>();

template struct Convert<int8_t, int32_t>;
template struct Convert<uint8_t, int32_t>;
template struct Convert<int16_t, int32_t>;
template struct Convert<uint16_t, int32_t>;
template struct Convert<uint32_t, int64_t>;
template struct Convert<int32_t, bool>;
template struct Convert<int32_t, uint8_t>;
template struct Convert<int32_t, uint16_t>;
template struct Convert<int32_t, int64_t>;
template struct Convert<int32_t, float>;
template struct Convert<int64_t, bool>;
template struct Convert<int64_t, int32_t>;
template struct Convert<int64_t, float>;
template struct Convert<int64_t, double>;
template struct Convert<float, bool>;
template struct Convert<float, int32_t>;
template struct Convert<float, int64_t>;
template struct Convert<float, double>;
template struct Convert<double, bool>;
template struct Convert<double, int64_t>;
template struct Convert<double, float>;

constexpr ElementwiseFunction kWidenHalves = {map_in_vectors<uint16_t, widen_half, false, 8>, 14};
constexpr ElementwiseFunction kNarrowToHalves = {map_in_vectors<uint32_t, narrow_to_half, false, 8>, 18};

}  // namespace lanewise::kernels

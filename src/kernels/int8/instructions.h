#pragma once

#include <algorithm>
#include <array>

#include "kernels/vector.h"

// The integer instructions that xsimd lacks for wasm, each with a portable form. It differs between the plain and
// the relaxed build, so only the sources of src/kernels may include it.

namespace lanewise::kernels::int8 {

using U8x16 = Vector<uint8_t>;
using I8x16 = Vector<int8_t>;
using I16x8 = Vector<int16_t>;

/// The same bits, as lanes of another type.
template <class To, class From>
LANEWISE_INLINE Vector<To> as(From value) {
  return xsimd::bitwise_cast<To>(value);
}

#ifdef __wasm_simd128__

LANEWISE_INLINE U8x16 load_half(const uint8_t* from) { return wasm_v128_load64_zero(from); }
LANEWISE_INLINE I32x4 load_splat(const uint8_t* from) { return wasm_v128_load32_splat(from); }
LANEWISE_INLINE I16x8 load_widened(const uint8_t* from) { return wasm_u16x8_load8x8(from); }
LANEWISE_INLINE I16x8 load_widened(const int8_t* from) { return wasm_i16x8_load8x8(from); }
template <int Half>
LANEWISE_INLINE void store_half(uint8_t* to, U8x16 value) {
  wasm_v128_store64_lane(to, value, Half);
}

LANEWISE_INLINE I16x8 widen_low(U8x16 x) { return wasm_u16x8_extend_low_u8x16(x); }
LANEWISE_INLINE I16x8 widen_high(U8x16 x) { return wasm_u16x8_extend_high_u8x16(x); }
/// Both saturate.
LANEWISE_INLINE I16x8 narrow(I32x4 low, I32x4 high) { return wasm_i16x8_narrow_i32x4(low, high); }
LANEWISE_INLINE U8x16 narrow(I16x8 low, I16x8 high) { return wasm_u8x16_narrow_i16x8(low, high); }

/// Each lane is the sum of the products of the two 16-bit numbers that it covers.
LANEWISE_INLINE I32x4 dot_pairs(I16x8 a, I16x8 b) { return wasm_i32x4_dot_i16x8(a, b); }
/// Each lane is the sum of the two 16-bit numbers that it covers.
LANEWISE_INLINE I32x4 sum_pairs(I16x8 x) { return wasm_i32x4_extadd_pairwise_i16x8(x); }
/// Each lane is the sum of the four bytes that it covers.
LANEWISE_INLINE I32x4 sum_quads(U8x16 x) {
  return wasm_i32x4_extadd_pairwise_i16x8(wasm_u16x8_extadd_pairwise_u8x16(x));
}

/// a * b / 2^31 to the nearest integer, ties upwards, for `b` >= 0.
LANEWISE_INLINE I32x4 doubling_high_product(I32x4 a, I32x4 b) {
  const v128_t half = wasm_i64x2_splat(1 << 30);
  const v128_t low = wasm_i64x2_add(wasm_i64x2_extmul_low_i32x4(a, b), half);
  const v128_t high = wasm_i64x2_add(wasm_i64x2_extmul_high_i32x4(a, b), half);
  return wasm_i32x4_shuffle(wasm_i64x2_shl(low, 1), wasm_i64x2_shl(high, 1), 1, 3, 5, 7);
}

/// For indices below 16.
LANEWISE_INLINE U8x16 pick_bytes(U8x16 bytes, U8x16 indices) {
#ifdef __wasm_relaxed_simd__
  return wasm_i8x16_relaxed_swizzle(bytes, indices);
#else
  return wasm_i8x16_swizzle(bytes, indices);
#endif
}

/// The first or the second two signed bytes of each lane, widened.
LANEWISE_INLINE I16x8 pair_of_quads(I16x8 quads, size_t pair) {
  static constexpr uint8_t kOrder[] = {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
  return wasm_i16x8_extend_low_i8x16(pick_bytes(as<uint8_t>(quads), load_half(kOrder + 8 * pair)));
}

LANEWISE_INLINE U8x16 splat_first(U8x16 x) { return pick_bytes(x, wasm_i8x16_const_splat(0)); }

/// Bit i is set when byte i is the same in both.
LANEWISE_INLINE uint32_t equal_bytes(U8x16 a, U8x16 b) { return wasm_i8x16_bitmask(wasm_i8x16_eq(a, b)); }

#else

namespace portable {

template <class V>
std::array<typename V::value_type, V::size> lanes_of(V vector) {
  std::array<typename V::value_type, V::size> lanes;
  vector.store_unaligned(lanes.data());
  return lanes;
}

template <class T, class Lane>
Vector<T> vector_of(const Lane& lane) {
  std::array<T, Vector<T>::size> lanes;
  for (size_t i = 0; i < lanes.size(); ++i) lanes[i] = static_cast<T>(lane(i));
  return load(lanes.data());
}

inline I16x8 widen(U8x16 vector, size_t first) {
  return vector_of<int16_t>([lanes = lanes_of(vector), first](size_t i) { return lanes[first + i]; });
}

template <class T, class V>
Vector<T> narrow(V low, V high) {
  return vector_of<T>([halves = std::array{lanes_of(low), lanes_of(high)}](size_t i) {
    return std::clamp<int32_t>(halves[i / V::size][i % V::size], std::numeric_limits<T>::min(),
                               std::numeric_limits<T>::max());
  });
}

template <class A, class B>
I32x4 dot(A a, B b) {
  return vector_of<int32_t>([left = lanes_of(a), right = lanes_of(b)](size_t lane) {
    int64_t sum = 0;
    for (size_t i = lane * A::size / 4; i < (lane + 1) * A::size / 4; ++i) sum += int64_t{left[i]} * right[i];
    return sum;
  });
}

}  // namespace portable

inline U8x16 load_half(const uint8_t* from) {
  return portable::vector_of<uint8_t>([from](size_t i) { return i < 8 ? from[i] : 0; });
}
inline I32x4 load_splat(const uint8_t* from) {
  int32_t value = 0;
  std::memcpy(&value, from, sizeof value);
  return {value};
}
template <class Byte>
I16x8 load_widened(const Byte* from) {
  return portable::vector_of<int16_t>([from](size_t i) { return from[i]; });
}
template <int Half>
void store_half(uint8_t* to, U8x16 value) {
  std::memcpy(to, portable::lanes_of(value).data() + ptrdiff_t{8} * Half, 8);
}

inline I16x8 widen_low(U8x16 x) { return portable::widen(x, 0); }
inline I16x8 widen_high(U8x16 x) { return portable::widen(x, 8); }
inline I16x8 narrow(I32x4 low, I32x4 high) { return portable::narrow<int16_t>(low, high); }
inline U8x16 narrow(I16x8 low, I16x8 high) { return portable::narrow<uint8_t>(low, high); }
inline I32x4 dot_pairs(I16x8 a, I16x8 b) { return portable::dot(a, b); }
inline I32x4 sum_pairs(I16x8 x) { return portable::dot(x, I16x8(1)); }
inline I32x4 sum_quads(U8x16 x) { return portable::dot(x, U8x16(1)); }

inline I32x4 doubling_high_product(I32x4 a, I32x4 b) {
  return portable::vector_of<int32_t>([left = portable::lanes_of(a), right = portable::lanes_of(b)](size_t i) {
    return (int64_t{left[i]} * right[i] + (1 << 30)) >> 31;
  });
}

inline U8x16 pick_bytes(U8x16 bytes, U8x16 indices) {
  return portable::vector_of<uint8_t>(
      [from = portable::lanes_of(bytes), order = portable::lanes_of(indices)](size_t i) { return from[order[i]]; });
}
inline I16x8 pair_of_quads(I16x8 quads, size_t pair) {
  return portable::vector_of<int16_t>(
      [bytes = portable::lanes_of(as<int8_t>(quads)), pair](size_t i) { return bytes[i / 2 * 4 + 2 * pair + i % 2]; });
}
inline U8x16 splat_first(U8x16 x) { return {x.get(0)}; }
inline uint32_t equal_bytes(U8x16 a, U8x16 b) { return static_cast<uint32_t>((a == b).mask()); }

#endif

/// Whether the 8-bit dot products exist: as the engine's instructions in the relaxed build, and emulated natively.
#if defined(__wasm_relaxed_simd__) || !defined(__wasm_simd128__)
inline constexpr bool kHasQuadDot = true;
#else
inline constexpr bool kHasQuadDot = false;
#endif

/// Adds to each lane the products of the four bytes that it covers. One instruction serves both types of `Byte`:
/// the CpuModel says which of the two it is exact for.
template <class Byte>
LANEWISE_INLINE I32x4 dot_quads([[maybe_unused]] I8x16 a, [[maybe_unused]] Vector<Byte> b, [[maybe_unused]] I32x4 sum) {
#ifdef __wasm_relaxed_simd__
  return wasm_i32x4_relaxed_dot_i8x16_i7x16_add(a, b, sum);
#elif defined(__wasm_simd128__)
  __builtin_unreachable();
#else
  if constexpr (std::is_unsigned_v<Byte>) return sum + portable::dot(a, b);
  // As a baseline tier on Arm does it, where the sum of two products wraps.
  return sum + sum_pairs(portable::vector_of<int16_t>(
                   [left = portable::lanes_of(a), right = portable::lanes_of(b)](size_t i) {
                     return left[2 * i] * right[2 * i] + left[2 * i + 1] * right[2 * i + 1];
                   }));
#endif
}

/// Each lane is the sum of the two products that it covers, saturated. See `CpuInfo::has_bounded_dot`.
LANEWISE_INLINE I16x8 dot_byte_pairs([[maybe_unused]] I8x16 a, [[maybe_unused]] U8x16 b) {
#ifdef __wasm_relaxed_simd__
  return wasm_i16x8_relaxed_dot_i8x16_i7x16(a, b);
#elif defined(__wasm_simd128__)
  __builtin_unreachable();
#else
  return portable::vector_of<int16_t>([left = portable::lanes_of(a), right = portable::lanes_of(b)](size_t i) {
    return std::clamp<int>(left[2 * i] * right[2 * i] + left[2 * i + 1] * right[2 * i + 1], INT16_MIN, INT16_MAX);
  });
#endif
}

}  // namespace lanewise::kernels::int8

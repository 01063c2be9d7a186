#pragma once

#include "kernels/int8/instructions.h"
#include "kernels/int8/operands.h"

// The steps that the int8 kernels are built from. Like instructions.h, it is for the sources of src/kernels only.

namespace lanewise::kernels::int8 {

/// Adds the products of the weights and the activations in each lane to `sum`.
template <Dot kDot>
LANEWISE_INLINE I32x4 accumulate(I32x4 sum, I32x4 weights, I32x4 activations) {
  if constexpr (kDot == Dot::kPairs) {
    return sum + dot_pairs(as<int16_t>(weights), as<int16_t>(activations));
  } else {
    using Byte = std::conditional_t<kDot == Dot::kSignedQuads, int8_t, uint8_t>;
    return dot_quads<Byte>(as<int8_t>(weights), as<Byte>(activations), sum);
  }
}

/// The packed bytes of one vector of weights.
constexpr size_t weight_bytes(Dot dot) { return 4 * depth_of(dot); }

template <Dot kDot>
LANEWISE_INLINE I32x4 load_weights(const int8_t* from) {
  if constexpr (kDot == Dot::kPairs) {
    return as<int32_t>(load_widened(from));
  } else {
    return as<int32_t>(load(from));
  }
}

/// Stores the first `count` bytes; all 16 when `count` is larger.
LANEWISE_INLINE void store_bytes(uint8_t* to, U8x16 value, size_t count) {
  if (count >= 16) return store(to, value);
  uint64_t rest = as<uint64_t>(value).get(0);
  if (count & 8) {
    std::memcpy(to, &rest, 8);
    to += 8;
    rest = as<uint64_t>(value).get(1);
  }
  if (count & 4) {
    std::memcpy(to, &rest, 4);
    to += 4;
    rest >>= 32;
  }
  if (count & 2) {
    std::memcpy(to, &rest, 2);
    to += 2;
    rest >>= 16;
  }
  if (count & 1) *to = static_cast<uint8_t>(rest);
}

/// All ones in the first `count` bytes, for `count` <= 16.
LANEWISE_INLINE U8x16 first_bytes(size_t count) {
  static constexpr uint8_t kEdge[32] = {255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255};
  return load(kEdge + 16 - count);
}

/// Sixteen numbers, in order.
template <class T>
using Sixteen = std::array<Vector<T>, 4>;

/// Each byte in the low end of a lane whose upper half is `upper`.
LANEWISE_INLINE Sixteen<int32_t> spread(U8x16 bytes, I16x8 upper = I16x8(0)) {
  const I16x8 low = widen_low(bytes);
  const I16x8 high = widen_high(bytes);
  return {as<int32_t>(xsimd::zip_lo(low, upper)), as<int32_t>(xsimd::zip_hi(low, upper)),
          as<int32_t>(xsimd::zip_lo(high, upper)), as<int32_t>(xsimd::zip_hi(high, upper))};
}

/// Turns stored bytes into floats, less their zero point, with no conversion: a byte under the upper bits of 2^23
/// is the float 2^23 + byte.
class ByteReader {
 public:
  LANEWISE_INLINE explicit ByteReader(const ByteInput& input)
      : flip_(input.flip),
        upper_(splat<int16_t{0x4B00}>()),
        offset_(static_cast<float>((1 << 23) + input.zero_point)) {}

  LANEWISE_INLINE Sixteen<float> centered(U8x16 stored) const {
    const Sixteen<int32_t> bits = spread(stored ^ flip_, upper_);
    return {as<float>(bits[0]) - offset_, as<float>(bits[1]) - offset_, as<float>(bits[2]) - offset_,
            as<float>(bits[3]) - offset_};
  }

 private:
  U8x16 flip_;
  I16x8 upper_;
  F32x4 offset_;
};

/// Builds sixteen numbers from `make(i)` for each of the four vectors.
template <class Make>
LANEWISE_INLINE auto sixteen(const Make& make) {
  return std::array{make(0), make(1), make(2), make(3)};
}

LANEWISE_INLINE U8x16 saturate(const Sixteen<int32_t>& values) {
  return narrow(narrow(values[0], values[1]), narrow(values[2], values[3]));
}

/// Adding this leaves a float's nearest integer, ties to even, in its low bits.
inline constexpr float kRoundingShift = 12'582'912;
inline constexpr int32_t kRoundingShiftBits = 0x4B40'0000;

/// Turns rescaled results into the bytes of a `ByteRange`.
class ByteRounder {
 public:
  LANEWISE_INLINE explicit ByteRounder(const ByteRange& range)
      : shift_(splat<kRoundingShift>()),
        offset_(kRoundingShiftBits - range.zero_point),
        min_(range.min),
        max_(range.max) {}

  /// The nearest integer plus the zero point, or something that saturates alike. See `kLargestUnboundedResult`.
  LANEWISE_INLINE I32x4 round(F32x4 real) const { return as<int32_t>(real + shift_) - offset_; }
  /// The same for any number but NaN.
  LANEWISE_INLINE I32x4 round_any(F32x4 real) const {
    return as<int32_t>(at_least(real + shift_, F32x4(0.0F))) - offset_;
  }
  /// For a finite `real`. With a `nudge` of 1, ties go away from zero: the lowest bit of a tie is clear, and setting
  /// it makes no other number one.
  LANEWISE_INLINE I32x4 round(F32x4 real, I32x4 nudge) const { return round(as<float>(as<int32_t>(real) | nudge)); }
  LANEWISE_INLINE U8x16 clamp(U8x16 bytes) const { return xsimd::min(xsimd::max(bytes, min_), max_); }
  LANEWISE_INLINE U8x16 bytes(const Sixteen<int32_t>& rounded) const { return clamp(saturate(rounded)); }

 private:
  F32x4 shift_;
  I32x4 offset_;
  U8x16 min_;
  U8x16 max_;
};

}  // namespace lanewise::kernels::int8

#pragma once

#include <cstddef>
#include <cstdint>

// What the int8 kernels share. They all compute on unsigned activations: an int8 tensor is the uint8 tensor with each
// top bit flipped and a zero point that is 128 higher, so one kernel serves both. Any kernel may read, never write, 64
// bytes past an operand.

namespace lanewise::kernels::int8 {

/// XOR with this turns int8 into uint8, and back.
inline constexpr uint8_t kTopBit = 0x80;

/// The instruction that multiplies activations by weights. All give the same sums.
enum class Dot : uint8_t {
  kPairs,          ///< Two 16-bit products to a lane: exact everywhere.
  kSignedQuads,    ///< Four 8-bit products to a lane, with signed activations.
  kUnsignedQuads,  ///< The same with unsigned activations.
  kBoundedQuads,   ///< The same through sums of two that saturate, for weights that keep them from it: see fitting.h.
};

/// The products that `dot` sums into a lane.
constexpr size_t depth_of(Dot dot) { return dot == Dot::kPairs ? 2 : 4; }

/// What `dot` needs its activations flipped by, which also lowers each of them by this much.
constexpr uint8_t flip_of(Dot dot) { return dot == Dot::kSignedQuads ? kTopBit : 0; }

/// The zero point and the bounds of an unsigned result.
struct ByteRange {
  int32_t zero_point = 0;
  uint8_t min = 0;
  uint8_t max = UINT8_MAX;

  bool clamps() const { return min != 0 || max != UINT8_MAX; }
};

/// How to read a stored byte: `flip` makes it unsigned, and `zero_point` is then its zero.
struct ByteInput {
  uint8_t flip = 0;
  int32_t zero_point = 0;
};

/// How to write one: the unsigned result is brought into `range`, and then flipped.
struct ByteOutput {
  ByteRange range;
  uint8_t flip = 0;
};

/// The fused epilogues round without a bound on their floats, which is right down to minus this.
inline constexpr float kLargestUnboundedResult = 12'000'000;

/// One axis of a sliding window. Output o reads the inputs at o * stride - pad + k * dilation, for k < kernel.
struct WindowAxis {
  int input = 1;
  int output = 1;
  int kernel = 1;
  int stride = 1;
  int dilation = 1;
  int pad = 0;

  int start(int position) const { return position * stride - pad; }
  /// The inputs, padding included, that `count` neighbouring outputs reach over.
  int64_t span(int64_t count) const { return (count - 1) * stride + int64_t{kernel - 1} * dilation + 1; }
  bool reads_padding() const { return pad > 0 || span(output) - pad > input; }
};

}  // namespace lanewise::kernels::int8

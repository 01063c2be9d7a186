#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/window_axis.h"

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

using WindowAxis = kernels::WindowAxis<int>;

}  // namespace lanewise::kernels::int8

#pragma once

#include <span>
#include <string_view>

#include "kernels/int8/operands.h"

namespace lanewise::kernels::int8 {

/// Depthwise kernels take this many channels at a time.
inline constexpr size_t kGroupChannels = 8;
inline constexpr int kMaxSlidingSize = 5;

/// The start of each group's packed data. Its weights follow as [column][part][channel][row in part], where a part
/// is `depth_of(dot)` rows of the window in four bytes, filled up with zeros.
struct DepthwiseGroup {
  int32_t bias[kGroupChannels];
  float scales[kGroupChannels];
};

constexpr size_t depthwise_group_bytes(Dot dot, size_t rows, size_t columns) {
  return sizeof(DepthwiseGroup) + columns * ((rows - 1) / depth_of(dot) + 1) * kGroupChannels * 4;
}

/// One run of outputs along x, for some groups of channels.
struct SlidingCall {
  /// The window's rows, at their first column within the image. A row of padding points at bytes of `padding`.
  const uint8_t* rows[kMaxSlidingSize] = {};
  size_t input_step = 0;
  /// The first output's window starts with `columns_before` of padding. `columns_inside` follow, then padding again.
  int columns_before = 0;
  int columns_inside = 0;
  /// The same byte in each.
  uint8_t padding[16] = {};

  /// At least `kGroupChannels`. The last group ends with the last channel, and may overlap the one before it.
  size_t channels = 0;
  size_t first_group = 0;
  size_t groups = 0;
  const std::byte* packed = nullptr;

  /// Whether the output is bytes in `range`, or else int32 sums.
  bool gives_bytes = false;
  ByteRange range;
  void* output = nullptr;
  /// In elements.
  size_t output_step = 0;
  int outputs = 0;
};

/// Slides a square window along x, and reads each column once.
struct SlidingKernel {
  std::string_view name;
  Dot dot;
  int size;
  int stride;
  void (*run)(const SlidingCall&);
};

/// Every kernel of this build.
std::span<const SlidingKernel> sliding_kernels();

/// One run of outputs along x, for a window of any size. The weights are packed for `Dot::kPairs` as one column of
/// all the taps, and the groups do not overlap.
struct TapsCall {
  const uint8_t* image = nullptr;
  WindowAxis rows;
  WindowAxis columns;
  size_t channels = 0;
  /// One pixel of padding.
  const uint8_t* padding = nullptr;
  int y = 0;
  int first_x = 0;
  int outputs = 0;
  const std::byte* packed = nullptr;
  /// Room for a pointer for each tap, and one more.
  const uint8_t** taps = nullptr;
  /// Whole groups for each output.
  int32_t* sums = nullptr;
};

void depthwise_taps(const TapsCall& call);

/// Writes each of `count` bytes `copies` times, flipped by `flip`.
void repeat_bytes(const uint8_t* from, size_t count, size_t copies, uint8_t flip, uint8_t* to);

}  // namespace lanewise::kernels::int8

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "base/checked.h"

namespace lanewise::kernels {

/// One axis of a sliding window. Output o reads the inputs at o * stride - padding + k * dilation, for k < kernel.
/// By default, it is an axis that is not there. Float kernels count in `size_t`, and int8 ones, whose positions go
/// below zero in their inner loops, in `int`.
template <class Size>
struct WindowAxis {
  using Position = std::conditional_t<std::is_signed_v<Size>, Size, int64_t>;

  Size input = 1;
  Size output = 1;
  Size kernel = 1;
  Size stride = 1;
  Size dilation = 1;
  std::make_signed_t<Size> padding = 0;

  /// Where the window of an output position begins; negative within the padding.
  Position origin(Size position) const {
    return static_cast<Position>(position) * static_cast<Position>(stride) - padding;
  }
  /// The inputs and padding that the windows of `count` neighbouring outputs cover.
  int64_t span(int64_t count) const {
    return (count - 1) * static_cast<int64_t>(stride) +
           static_cast<int64_t>(kernel - 1) * static_cast<int64_t>(dilation) + 1;
  }
  bool is_padded() const { return padding > 0 || span(output) - padding > static_cast<int64_t>(input); }

  /// The taps of one window that lie over the input, and the position that the first of them reads.
  struct Taps {
    size_t first = 0;
    size_t count = 0;
    size_t position = 0;
  };
  Taps taps(Size position) const {
    const int64_t start = origin(position);
    const auto step = static_cast<int64_t>(dilation);
    const int64_t first = ceil_div(std::max<int64_t>(-start, 0), step);
    const int64_t room = ceil_div(std::max<int64_t>(static_cast<int64_t>(input) - start, 0), step);
    const int64_t last = std::min(room, static_cast<int64_t>(kernel));
    if (first >= last) return {};
    return {static_cast<size_t>(first), static_cast<size_t>(last - first), static_cast<size_t>(start + first * step)};
  }
};

}  // namespace lanewise::kernels

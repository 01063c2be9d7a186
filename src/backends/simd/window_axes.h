#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>

#include "base/checked.h"
#include "ops/window.h"

namespace lanewise {

/// One axis of a `Window`, in the types that kernels use. By default, an axis that is not there.
struct WindowAxis {
  size_t input = 1;
  size_t output = 1;
  size_t kernel = 1;
  size_t stride = 1;
  size_t dilation = 1;
  ptrdiff_t padding = 0;

  /// The axis `from_end` places before the last, which is 0.
  static WindowAxis of(const Window& window, int from_end) {
    const int axis = window.input.rank() - 1 - from_end;
    if (axis < 0) return {};
    const auto size = [&](const Shape& sizes) { return static_cast<size_t>(sizes[axis]); };
    return {size(window.input),   size(window.output),    size(window.kernel),
            size(window.strides), size(window.dilations), static_cast<ptrdiff_t>(window.pads_begin[axis])};
  }

  /// Where the window of an output position begins; negative within the padding.
  int64_t origin(size_t position) const {
    return static_cast<int64_t>(position) * static_cast<int64_t>(stride) - padding;
  }
  /// The inputs and padding that the windows of `count` neighbouring outputs cover.
  int64_t span(size_t count) const {
    return static_cast<int64_t>(count - 1) * static_cast<int64_t>(stride) +
           static_cast<int64_t>(kernel - 1) * static_cast<int64_t>(dilation) + 1;
  }
  bool is_padded() const { return padding != 0 || span(output) > static_cast<int64_t>(input); }

  /// The taps of one window that lie over the input, and the position that the first of them reads.
  struct Taps {
    size_t first = 0;
    size_t count = 0;
    size_t position = 0;
  };
  Taps taps(size_t position) const {
    const int64_t start = origin(position);
    const auto step = static_cast<int64_t>(dilation);
    const int64_t first = ceil_div(std::max<int64_t>(-start, 0), step);
    const int64_t room = ceil_div(std::max<int64_t>(static_cast<int64_t>(input) - start, 0), step);
    const int64_t last = std::min(room, static_cast<int64_t>(kernel));
    if (first >= last) return {};
    return {static_cast<size_t>(first), static_cast<size_t>(last - first), static_cast<size_t>(start + first * step)};
  }
};

/// For a transposed window: the input that reaches the output `position` through `tap`, if there is one.
inline std::optional<size_t> transposed_source(const WindowAxis& axis, size_t position, size_t tap) {
  const int64_t scaled = static_cast<int64_t>(position) + axis.padding - static_cast<int64_t>(tap * axis.dilation);
  const auto stride = static_cast<int64_t>(axis.stride);
  if (scaled < 0 || scaled % stride != 0 || scaled / stride >= static_cast<int64_t>(axis.input)) return std::nullopt;
  return static_cast<size_t>(scaled / stride);
}

/// The window of a Conv call, whose weights are [outputs, kernel..., inputs / groups].
inline Shape kernel_of(const Shape& weights) { return weights.slice(1, weights.rank() - 1); }

}  // namespace lanewise

#pragma once

#include <cstddef>
#include <optional>

#include "kernels/window_axis.h"
#include "ops/window.h"

namespace lanewise {

using WindowAxis = kernels::WindowAxis<size_t>;

/// The axis `from_end` places before the last, which is 0.
template <class Size = size_t>
kernels::WindowAxis<Size> window_axis(const Window& window, int from_end) {
  const int axis = window.input.rank() - 1 - from_end;
  if (axis < 0) return {};
  const auto size = [&](const Shape& sizes) { return static_cast<Size>(sizes[axis]); };
  return {size(window.input),   size(window.output),    size(window.kernel),
          size(window.strides), size(window.dilations), static_cast<std::make_signed_t<Size>>(window.pads_begin[axis])};
}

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

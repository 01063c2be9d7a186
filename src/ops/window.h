#pragma once

#include <vector>

#include "ops/standard/ops.h"

namespace lanewise {

/// A sliding window over the spatial axes of a channels-last tensor. Each member has one entry for each such axis.
struct Window {
  Shape input;
  Shape output;
  Shape kernel;
  Shape strides;
  Shape dilations;
  Shape pads_begin;
  Shape pads_end;
};

/// Reads and checks `strides`, `dilations`, `pads`, `padding` and `ceil_mode` for an input of [batch, spatial...,
/// channels]. Output position o reads the inputs at o * stride - pads_begin + k * dilation. All results fit an int.
/// An unknown input size gives an unknown output size.
Window resolve_window(const Attributes& attributes, const Shape& input, const Shape& kernel);

/// The same for ConvTranspose, with `output_padding` and `output_shape`. Input position i adds to the outputs at
/// i * stride - pads_begin + k * dilation.
Window resolve_transposed_window(const Attributes& attributes, const Shape& input, const Shape& kernel);

/// [batch, window.output..., channels].
Shape windowed_shape(int64_t batch, const Window& window, int64_t channels);

/// A channels-first shape with its channels moved to the end.
Shape channels_last(Shape shape);

/// With input and output exchanged: the taps of a transposed window's input position are then its outputs.
Window reversed(Window window);

/// Row-major positions within `Window::input` and `Window::kernel`.
struct WindowTap {
  size_t input = 0;
  size_t kernel = 0;
};

/// Sets `taps` to those of one output position that fall inside the input, in the kernel's order.
void list_taps(const Window& window, const Shape& position, std::vector<WindowTap>& taps);

/// The taps within the input and its padding; `ceil_mode` can take a window past both.
double padded_tap_count(const Window& window, const Shape& position);

}  // namespace lanewise

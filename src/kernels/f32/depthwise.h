#pragma once

#include <cmath>
#include <cstddef>

namespace lanewise::kernels {

/// Packed depthwise weights come in groups of eight channels: the bias, then each tap. There must be four channels
/// at least, as the last vector overlaps the one before it rather than passing the end.
constexpr size_t packed_depthwise_floats(size_t channels, size_t taps) { return (channels + 7) / 8 * (taps + 1) * 8; }

/// `weights` is [channels, taps], and `bias` may be null.
void pack_depthwise(const float* weights, const float* bias, size_t channels, size_t taps, float* packed);

/// One line of a depthwise convolution's output. Distances are in floats.
struct DepthwiseLine {
  /// The first input line that the kernel meets, at x = 0, and the distance to the next that it meets.
  const float* input = nullptr;
  size_t line_stride = 0;
  size_t input_width = 0;
  size_t input_step = 0;
  float* out = nullptr;
  size_t output_width = 0;
  size_t output_step = 0;
  size_t channels = 0;
  /// Output x reads the inputs at x * stride - padding + k * dilation.
  size_t stride = 1;
  size_t dilation = 1;
  ptrdiff_t padding = 0;
  const float* packed = nullptr;
  size_t kernel_height = 0;
  size_t kernel_width = 0;
  /// The kernel's rows that lie over the input. For a line with none, give one row and an `input_width` of 0.
  size_t first_row = 0;
  size_t row_count = 0;
  float min = -INFINITY;
  float max = INFINITY;
  /// Takes eight channels at a time, which pays where the engine widens vectors or has 32 registers.
  bool wide = false;
};

using DepthwiseFunction = void (*)(const DepthwiseLine&);

/// The kernel that slides along an undilated line, or null if there is none for this width and stride.
DepthwiseFunction sliding_depthwise(size_t kernel_width, size_t stride);

}  // namespace lanewise::kernels

#pragma once

#include <cmath>
#include <cstddef>

// Winograd's F(4x4, 3x3): a 4x4 tile of outputs takes 36 products for each pair of channels rather than 144.
// The interpolation points are 0, +-1, +-2 and infinity. Channels go four at a time, and strides are in floats.

namespace lanewise::kernels {

inline constexpr size_t kWinogradTile = 4;
inline constexpr size_t kWinogradSpan = 6;
inline constexpr size_t kWinogradPoints = kWinogradSpan * kWinogradSpan;

/// Turns `weights` of [outputs, 3, 3, inputs] into 36 packed [inputs, outputs] matrices, `matrix_stride` apart.
/// `scratch` holds 9 * 8 * (inputs + 1) floats.
void pack_winograd(const float* weights, const float* bias, size_t inputs, size_t outputs, float* packed,
                   size_t matrix_stride, float* scratch);

struct WinogradInput {
  const float* image = nullptr;
  ptrdiff_t height = 0;
  ptrdiff_t width = 0;
  size_t channels = 0;
  /// The corner of the 6x6 patch. What lies outside the image counts as zero.
  ptrdiff_t y = 0;
  ptrdiff_t x = 0;
  /// `channels` zeros.
  const float* zeros = nullptr;
  /// Each point gets a row of `channels` floats, rounded up to four.
  float* points = nullptr;
  size_t point_stride = 0;
};

void transform_winograd_input(const WinogradInput& input);

struct WinogradOutput {
  const float* points = nullptr;
  size_t point_stride = 0;
  size_t channels = 0;
  /// The tile's corner, and how much of it lies within the image.
  float* out = nullptr;
  size_t line_stride = 0;
  size_t rows = 0;
  size_t columns = 0;
  /// Laid out as `out`, which it may be; or null.
  const float* residual = nullptr;
  float min = -INFINITY;
  float max = INFINITY;
};

void transform_winograd_output(const WinogradOutput& output);

}  // namespace lanewise::kernels

#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

// Winograd's convolution. Along one axis, `tile` outputs of a kernel of `taps` take tile + taps - 1 products: one
// for each of the points 0, +-1, +-2, +-1/2 (as many as are needed) and infinity. Channels go four at a time, and
// strides are in floats.

namespace lanewise::kernels {

struct WinogradAxis {
  size_t tile = 1;
  size_t taps = 1;

  constexpr size_t span() const { return tile + taps - 1; }
  bool operator==(const WinogradAxis&) const = default;
};

/// Those that have kernels.
inline constexpr WinogradAxis kWinogradAxes[] = {{1, 1}, {2, 3}, {4, 3}, {2, 5}, {4, 5}};

struct WinogradScheme {
  WinogradAxis y;
  WinogradAxis x;

  size_t points() const { return y.span() * x.span(); }
};

/// Turns `weights` of [outputs, y taps, x taps, inputs] into a packed [inputs, outputs] matrix for each point.
/// `scratch` holds (y taps + 1) * x taps packed matrices of eight columns.
void pack_winograd(const WinogradScheme& scheme, const float* weights, const float* bias, size_t inputs, size_t outputs,
                   float* packed, float* scratch);

/// Writes a byte for each four weights: its low bits say which are positive, and its high bits which are negative.
void pack_signs(const float* weights, size_t count, uint8_t* signs);

/// 1, 0 or -1.
inline float sign_at(const uint8_t* signs, size_t index) {
  const int bits = signs[index / 4] >> index % 4;
  return static_cast<float>((bits & 1) - (bits >> 4 & 1));
}

struct WinogradInput {
  const float* image = nullptr;
  ptrdiff_t height = 0;
  ptrdiff_t width = 0;
  size_t channels = 0;
  /// The corner of the patch. What lies outside the image counts as zero.
  ptrdiff_t y = 0;
  ptrdiff_t x = 0;
  /// Each point gets a row of `channels` floats, rounded up to four.
  float* points = nullptr;
  size_t point_stride = 0;
};

void transform_winograd_input(const WinogradScheme& scheme, const WinogradInput& input);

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

void transform_winograd_output(const WinogradScheme& scheme, const WinogradOutput& output);

}  // namespace lanewise::kernels

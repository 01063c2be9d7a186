#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "kernels/f32/gemm.h"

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
inline constexpr WinogradAxis kWinogradAxes[] = {{1, 1}, {2, 3}, {4, 3}, {2, 5}, {4, 5}, {5, 4}};

struct WinogradScheme {
  WinogradAxis y;
  WinogradAxis x;
  /// A longer kernel is cut along x into parts of `x.taps`, the last of them filled up with zeros. Each part has a
  /// patch of its own, and the products take the parts' channels as one long row.
  size_t parts = 1;

  size_t points() const { return y.span() * x.span(); }
};

/// Weights of [outputs, y taps, `width`, inputs], as Winograd's algorithm keeps them.
struct WinogradFilter {
  WinogradScheme scheme;
  size_t outputs = 0;
  size_t width = 0;
  size_t inputs = 0;
  /// A packed [`depth`, outputs] matrix for each point.
  float* packed = nullptr;
  /// Two bits for each plain weight, in whole fours of outputs: a byte's low bits say which of four are positive, and
  /// its high bits which are negative.
  uint8_t* signs = nullptr;

  size_t depth() const { return scheme.parts * inputs; }
  size_t window() const { return scheme.y.taps * width * inputs; }
  size_t matrix_stride() const { return packed_floats(depth(), outputs); }
  /// What the two functions below need: one panel of plain weights, and one line of its taps.
  size_t scratch_floats() const { return 8 * (1 + window() + width * inputs); }
};

/// Fills the filter's `packed` and `signs`. `bias` may be null.
void pack_winograd(const WinogradFilter& filter, const float* weights, const float* bias, float* scratch);

/// Leaves at the start of `scratch` the panel of plain weights that begins at `column`, as `pack_matrix` would. They
/// are right to within a few roundings of their window's largest, and their zeros and signs are exact.
void recover_panel(const WinogradFilter& filter, size_t column, float* scratch);

// The transforms mix a whole patch, so each output's error follows the patch's largest values, also those outside its
// own window. Energies tell when that matters: an energy is a sum of squared inputs, each times its channel's
// importance.

/// For `rows` rows of `channels` weights: each channel's largest, squared and relative to the largest of all. They are
/// positive, and are filled up to whole fours with zeros.
void find_importances(const float* weights, size_t rows, size_t channels, float* importances);

float pixel_energy(const float* pixel, const float* importances, size_t channels);

struct WinogradInput {
  const float* image = nullptr;
  ptrdiff_t height = 0;
  ptrdiff_t width = 0;
  size_t channels = 0;
  /// The corner of the patch. What lies outside the image counts as zero.
  ptrdiff_t y = 0;
  ptrdiff_t x = 0;
  /// From each of its pixels to the next: the convolution's dilations.
  ptrdiff_t y_step = 1;
  ptrdiff_t x_step = 1;
  const float* importances = nullptr;
  /// Each point gets a row of `channels` floats, rounded up to four.
  float* points = nullptr;
  size_t point_stride = 0;
};

/// Returns the patch's energy.
float transform_winograd_input(const WinogradScheme& scheme, const WinogradInput& input);

struct WinogradOutput {
  const float* points = nullptr;
  size_t point_stride = 0;
  size_t channels = 0;
  /// The tile's corner, and how much of it lies within the image.
  float* out = nullptr;
  size_t line_stride = 0;
  size_t pixel_stride = 0;
  size_t rows = 0;
  size_t columns = 0;
  /// Laid out as `out`, which it may be; or null.
  const float* residual = nullptr;
  float min = -INFINITY;
  float max = INFINITY;
};

void transform_winograd_output(const WinogradScheme& scheme, const WinogradOutput& output);

}  // namespace lanewise::kernels

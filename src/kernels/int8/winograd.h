#pragma once

#include "base/checked.h"
#include "kernels/int8/operands.h"

// Winograd's F(4, 3) in integers: a 4x4 tile of a 3x3 convolution from 36 16-bit products for each pair of channels,
// in place of 144. It is exact. Transformed bytes fit 16 bits, and everything after them wraps: the result is 576 times
// the sum, of which 9 is undone by its inverse modulo 2^32, and 64 by a shift, which leaves 26 bits. The weights are
// transformed in each run, one panel at a time, so they stay bytes.

namespace lanewise::kernels::int8 {

inline constexpr int kWinogradTile = 4;
inline constexpr size_t kWinogradPlanes = 36;
inline constexpr size_t kWinogradColumns = 8;
/// The magnitudes of an output channel's weights, less their zero point, must add up to less than this.
inline constexpr int32_t kWinogradWeightLimit = 1 << 18;

/// A rectangle of tiles, and its memory. Each buffer is a list of planes, one for each position in a transformed tile.
struct WinogradBlock {
  size_t tile_rows = 0;
  size_t tile_columns = 0;
  /// A multiple of four.
  size_t channels = 0;
  int16_t* inputs = nullptr;
  int16_t* weights = nullptr;
  int32_t* products = nullptr;

  size_t tiles() const { return tile_rows * tile_columns; }
  size_t input_length() const { return round_up<size_t>(channels, 8); }
  /// In bytes. An odd count of cache lines spreads the planes over the cache's sets.
  static size_t plane(size_t bytes) { return (ceil_div<size_t>(bytes, 64) | 1) * 64; }
  size_t input_plane() const { return plane(round_up<size_t>(tiles(), 4) * input_length() * sizeof *inputs); }
  size_t weight_plane() const { return plane(channels * kWinogradColumns * sizeof *weights); }
  size_t product_plane() const { return plane(round_up<size_t>(tiles(), 4) * kWinogradColumns * sizeof *products); }
};

/// `band` holds the unsigned pixels of all the tiles, with two more rows and columns.
void transform_inputs(const WinogradBlock& block, const uint8_t* band);

/// One panel of output channels.
struct WinogradPanel {
  /// As `pack_panels` gives it for a kernel with this `dot` and `kWinogradColumns` columns.
  const int8_t* weights = nullptr;
  Dot dot = Dot::kPairs;
  /// For each channel, what to add to its weights, or null for nothing.
  const int32_t* weight_offsets = nullptr;
  /// For each channel, what to add to its sum of (input - 128) * weight.
  const int32_t* bias = nullptr;
  /// Room for whole tiles. Strides are in elements.
  int32_t* sums = nullptr;
  size_t pixel_stride = 0;
  size_t row_stride = 0;
};

/// Convolves the block's transformed inputs by one panel.
void convolve_panel(const WinogradBlock& block, const WinogradPanel& panel);

/// The sum of the distances of `count` stored bytes from their zero point.
int32_t sum_magnitudes(const uint8_t* from, size_t count, ByteInput input);

}  // namespace lanewise::kernels::int8

#pragma once

#include <cstddef>
#include <cstdint>

// The product of float rows and weights of 2, 4 or 8 bits that have a scale for each block of the depth.
//
// Each block of a row is rounded to 16-bit integers, within 2^-16 of its largest magnitude, so that one instruction
// makes eight products, exactly and on every engine. Only a "wide" block, which that rounding would spoil, is
// multiplied in floats.

namespace lanewise::kernels {

inline constexpr size_t kBlockPanelColumns = 8;
/// A longer block's sum could overflow 32 bits.
inline constexpr size_t kMaxBlockSize = 256;

struct BlockFormat {
  size_t depth = 0;
  size_t bits = 4;
  /// A multiple of 16.
  size_t block_size = 0;
  size_t blocks = 0;
  /// If not, each is the middle of the range.
  bool has_zero_points = false;
  /// Whether an outlier may cost its block's other values their precision. If so, a block is wide only when it holds a
  /// NaN or an infinity.
  bool rounds_outliers = false;

  /// The 32-bit words of one column's block.
  size_t block_words() const { return block_size * bits / 32; }
  /// A panel holds its columns' biases, and for each block their words, their scales and any zero points.
  size_t panel_bytes() const {
    return 4 * kBlockPanelColumns * (1 + blocks * (block_words() + (has_zero_points ? 2 : 1)));
  }
  /// A rounded row holds for each block its integers, their scale and their sum, which are zero for a wide block.
  size_t integer_bytes() const { return blocks * (2 * block_size + 8); }
  /// After them come the count of its wide blocks, and their indices.
  size_t row_bytes() const { return integer_bytes() + 4 * (1 + blocks); }
};

struct BlockColumn {
  /// Low bits first.
  const uint8_t* stored = nullptr;
  const float* scales = nullptr;
  const float* zero_points = nullptr;
  float bias = 0;
};

/// Writes one column into a zeroed row of panels.
void pack_block_column(const BlockFormat& format, const BlockColumn& column, size_t index, std::byte* packed);

void round_block_row(const BlockFormat& format, const float* row, std::byte* rounded);

struct NbitGemmCall {
  /// The same rows, dense in floats and from `round_block_row`.
  const float* reals = nullptr;
  const std::byte* rounded = nullptr;
  size_t rows = 0;
  const std::byte* packed = nullptr;
  size_t first_panel = 0;
  size_t last_panel = 0;
  /// Dense, with `columns` in each row.
  float* out = nullptr;
  size_t columns = 0;
};

/// A row's result does not depend on which other rows and panels are computed with it.
void nbit_gemm(const BlockFormat& format, const NbitGemmCall& product);

}  // namespace lanewise::kernels

#pragma once

#include <cstddef>
#include <cstdint>

// The product of float rows and weights of 2, 4 or 8 bits that have a scale for each block of the depth.
//
// Weights are never widened to floats. Each block of a row is rounded to 16-bit integers instead, within 2^-16 of
// its largest magnitude, so that one instruction makes eight products, exactly and on every engine.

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

  /// The 32-bit words of one column's block.
  size_t block_words() const { return block_size * bits / 32; }
  /// A panel holds its columns' biases, and for each block their words, their scales and any zero points.
  size_t panel_bytes() const {
    return 4 * kBlockPanelColumns * (1 + blocks * (block_words() + (has_zero_points ? 2 : 1)));
  }
  /// A rounded row holds for each block its integers, their scale and their sum.
  size_t row_bytes() const { return blocks * (2 * block_size + 8); }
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

/// False if the row holds a NaN or an infinity.
bool round_block_row(const BlockFormat& format, const float* row, std::byte* rounded);

struct NbitGemmCall {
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

/// For a row that holds a NaN or an infinity, beside which its other elements do not count.
void multiply_non_finite_row(const BlockFormat& format, const float* row, const std::byte* packed, size_t columns,
                             float* out);

}  // namespace lanewise::kernels

#pragma once

#include <cstddef>
#include <cstdint>

// The operands of nbit_gemm.h: weights of 2, 4 or 8 bits that have a scale for each block of the depth, and float rows
// whose blocks are rounded to integers. Only a "wide" block, which that rounding would spoil, is multiplied in floats.

namespace lanewise::kernels {

inline constexpr size_t kBlockPanelColumns = 8;
/// A longer block's sum could overflow 32 bits.
inline constexpr size_t kMaxBlockSize = 256;
/// The same for `BlockProduct::kBytePairs`, whose 16-bit lanes take half a block each: 16 * 15 * 127 still fits.
inline constexpr size_t kMaxPairedBlockSize = 32;

/// The integers that rows are rounded to, and the instruction that multiplies them. All are exact on every CPU.
enum class BlockProduct : uint8_t {
  /// 16 bits, which are within 2^-16 of the block's largest magnitude.
  kShorts,
  /// 8 bits, for weights of 4. These two need relaxed SIMD, and give the same sums.
  kByteQuads,
  kBytePairs,
};

/// As many as the registers hold: the other two instructions need one for their products.
constexpr size_t tile_rows_of(BlockProduct product) { return product == BlockProduct::kByteQuads ? 5 : 4; }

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
  BlockProduct product = BlockProduct::kShorts;

  /// The 32-bit words of one column's block, and of one rounded row's.
  size_t block_words() const { return block_size * bits / 32; }
  size_t block_steps() const { return block_size / (product == BlockProduct::kShorts ? 2 : 4); }
  /// The scale, and any zero point less the middle of the range.
  size_t block_reals() const { return has_zero_points ? 2 : 1; }
  /// A panel holds its columns' biases, and for each block their words and their reals.
  size_t panel_bytes() const { return 4 * kBlockPanelColumns * (1 + blocks * (block_words() + block_reals())); }
  /// The same with each weight as wide as a row's integers.
  size_t unpacked_bytes() const { return 4 * kBlockPanelColumns * (1 + blocks * (block_steps() + block_reals())); }
  /// For each block, a rounded row has what the middle of the weights' range takes off its sum, its integers, their
  /// scale and their sum. All are zero for a wide block.
  size_t row_words() const { return blocks * (block_steps() + 3); }
  /// The count of a row's wide blocks, and their indices.
  size_t wide_words() const { return 1 + blocks; }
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

/// Rows that are rounded for one product. The words of a tile's rows alternate, so that one pointer reaches them all.
/// A last tile is filled up with zeros, unless it has so few rows that they are better multiplied one by one.
struct RoundedRows {
  RoundedRows(const BlockFormat& format, size_t row_count);

  size_t rows;
  size_t tile_rows;
  /// The rows in tiles, with their filling. The others come after them.
  size_t tiled;
  size_t padded() const { return tiled > rows ? tiled : rows; }
};

/// Rounds row `row` of the dense `reals`, or zeroes it if it is filling. `rounded` holds `row_words` for each
/// padded row, and then `wide_words` for each.
void round_block_row(const BlockFormat& format, const RoundedRows& layout, const float* reals, size_t row,
                     int32_t* rounded);

/// The values of one block of a row. A last block that is short is filled up with zeros in `padded`.
const float* block_values(const BlockFormat& format, const float* row, size_t block, float* padded);

}  // namespace lanewise::kernels

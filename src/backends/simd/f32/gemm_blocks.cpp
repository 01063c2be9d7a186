#include "backends/simd/f32/gemm_blocks.h"

namespace lanewise {
namespace {

constexpr size_t kWeightBlockFloats = 32 << 10;
/// A block of outputs this small is still in the first-level cache when its activation runs.
constexpr size_t kOutputBlockFloats = 4 << 10;
/// Weights that come from far are used for this many tiles of rows.
constexpr size_t kTilesPerWeightBlock = 40;
constexpr size_t kBlocksPerThread = 6;

/// The size, a multiple of `multiple`, of about `count` equal parts of `total`.
size_t part_size(size_t total, size_t count, size_t multiple) {
  return std::min(total, round_up(ceil_div(total, count), multiple));
}

}  // namespace

GemmBlocks GemmBlocks::of(size_t tile_rows, size_t rows, size_t depth, size_t columns, size_t repeats, int threads) {
  // The kernel for one row takes 32 columns at a time, and reads each weight once, in streams that should be long.
  const size_t column_multiple = rows == 1 ? 32 : 16;
  size_t column_parts = ceil_div(columns, std::max(kWeightBlockFloats * (rows == 1 ? 16 : 1) / depth, column_multiple));
  const size_t most_rows =
      column_parts > 1 ? kTilesPerWeightBlock * tile_rows : std::max(kOutputBlockFloats / columns, 4 * tile_rows);
  size_t row_parts = ceil_div(rows, most_rows);

  const size_t wanted = threads > 1 ? ceil_div(kBlocksPerThread * threads, repeats) : 1;
  // Whichever operand is the larger is shared out; each thread reads all of the other.
  if (rows >= columns) {
    row_parts = std::max(row_parts, ceil_div(wanted, column_parts));
  } else if (threads > 1) {
    row_parts = ceil_div(rows, kTilesPerWeightBlock * tile_rows);
    column_parts = std::max(column_parts, ceil_div(wanted, row_parts));
  }
  return {part_size(rows, row_parts, tile_rows), part_size(columns, column_parts, column_multiple)};
}

Buffer allocate_packed(size_t depth, size_t columns, size_t count) {
  const int64_t floats =
      checked_mul(static_cast<int64_t>(depth) + 1, round_up(static_cast<int64_t>(columns), int64_t{4}));
  return Buffer(checked_mul(floats, static_cast<int64_t>(count) * static_cast<int64_t>(sizeof(float))));
}

}  // namespace lanewise

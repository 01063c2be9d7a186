// Shares the rows and columns of a call among a kernel's functions.

#include "kernels/int8/gemm.h"
#include "kernels/int8/lanes.h"
#include "kernels/int8/short_sums.h"

namespace lanewise::kernels::int8 {
namespace {

/// Gives each run of tiles that are within the limits of 16-bit sums to that kernel, and the others to the usual one.
void multiply_full_tiles(const GemmKernel& kernel, const GemmCall& call) {
  if (!kHasQuadDot || !call.short_sums.tables) return kernel.full_tiles(call);
  const ShortSumTable table = ShortSumTable::of(call.rows);
  for (size_t row = 0; row < call.rows.count; row += kernel.tile_rows) {
    GemmCall part = kernel.rows_of(call, row, std::min(kernel.tile_rows, call.rows.count - row));
    const auto is_short = [&](size_t column) {
      const std::byte* own = call.short_sums.tables + column / ShortSumTable::kColumns * table.bytes();
      return is_within_limits(part.short_sums.norms, reinterpret_cast<const int32_t*>(own + table.limits_offset()),
                              table.list_length());
    };
    for (bool takes_short = is_short(0); part.first_column < call.columns; takes_short = !takes_short) {
      size_t end = part.first_column + ShortSumTable::kColumns;
      while (end < call.columns && is_short(end) == takes_short) end += ShortSumTable::kColumns;
      part.columns = std::min(end, call.columns);
      (takes_short ? kernel.short_sum_tiles : kernel.full_tiles)(part);
      part.panels += (end - part.first_column) / ShortSumTable::kColumns * call.panel_bytes;
      part.first_column = end;
    }
  }
}

}  // namespace

GemmCall GemmKernel::rows_of(GemmCall call, size_t first, size_t count) const {
  call.rows.offsets += first;
  call.rows.count = count;
  if (call.row_terms) call.row_terms += first;
  if (call.reals.scales) call.reals.row_scales += first * call.reals.row_step;
  if (call.short_sums.tables) call.short_sums.norms += first / tile_rows * ShortSumTable::of(call.rows).list_length();
  call.output = moved(static_cast<std::byte*>(call.output), static_cast<ptrdiff_t>(first * call.output_stride));
  return call;
}

void GemmKernel::multiply(const GemmCall& call) const {
  const size_t rest = call.rows.count % tile_rows;
  const size_t done = call.rows.count - rest;
  multiply_full_tiles(*this, rows_of(call, 0, done));
  if (rest == 0) return;
  GemmCall last = rows_of(call, done, rest);
  // The last tile repeats its last row, where rows beyond it would lie outside the input.
  uint32_t offsets[kMaxTileRows];
  for (size_t r = 0; r < kMaxTileRows; ++r) offsets[r] = last.rows.offsets[std::min(r, rest - 1)];
  last.rows.offsets = offsets;
  if (rest == 1 && !call.scales && !call.reals.scales) return vector(last);
  if (rest <= kLowTileRows && !call.short_sums.tables) return low_tiles(last);
  multiply_full_tiles(*this, last);
}

}  // namespace lanewise::kernels::int8

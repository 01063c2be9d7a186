#include "kernels/transpose_bytes.h"

#include "kernels/int8/instructions.h"

namespace lanewise::kernels {
namespace {

using int8::as;
using int8::U8x16;

/// Sixteen rows of `Columns` planes, as whole rows one after another.
template <size_t Columns>
LANEWISE_INLINE std::array<U8x16, Columns> interleaved(const uint8_t* from, ptrdiff_t plane, size_t planes = Columns) {
  std::array<U8x16, Columns> block;
  LANEWISE_UNROLLED
  for (size_t c = 0; c < Columns; ++c) block[c] = load(from + static_cast<ptrdiff_t>(std::min(c, planes - 1)) * plane);
  LANEWISE_UNROLLED
  for (size_t round = 1; round < Columns; round *= 2) {
    const std::array<U8x16, Columns> before = block;
    LANEWISE_UNROLLED
    for (size_t i = 0; i < Columns / 2; ++i) {
      block[2 * i] = xsimd::zip_lo(before[i], before[i + Columns / 2]);
      block[2 * i + 1] = xsimd::zip_hi(before[i], before[i + Columns / 2]);
    }
  }
  return block;
}

/// Calls `copy` on each block of sixteen rows. The last may overlap the one before it.
template <class Copy>
LANEWISE_INLINE bool for_each_block(const GridCopy grid, const Copy& copy) {
  LANEWISE_ROLLED
  for (size_t start = 0; start < grid.rows; start += 16) {
    const auto row = static_cast<ptrdiff_t>(std::min(start, grid.rows - 16));
    copy(reinterpret_cast<const uint8_t*>(grid.from) + row,
         reinterpret_cast<uint8_t*>(grid.to) + row * grid.to_row_stride);
  }
  return true;
}

template <size_t Columns>
LANEWISE_INLINE bool interleave(const GridCopy& grid) {
  return for_each_block(grid, [plane = grid.from_column_stride](const uint8_t* from, uint8_t* to) {
    const std::array block = interleaved<Columns>(from, plane);
    LANEWISE_UNROLLED
    for (size_t i = 0; i < Columns; ++i) store(to + 16 * i, block[i]);
  });
}

/// As four planes, less every fourth byte.
bool interleave_three(const GridCopy& grid) {
  static constexpr uint8_t kKept[] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0};
  return for_each_block(grid, [plane = grid.from_column_stride](const uint8_t* from, uint8_t* to) {
    const std::array block = interleaved<4>(from, plane, 3);
    LANEWISE_UNROLLED
    for (size_t i = 0; i < 3; ++i) store(to + 12 * i, int8::pick_bytes(block[i], load(kKept)));
    const U8x16 last = int8::pick_bytes(block[3], load(kKept));
    int8::store_half<0>(to + 36, last);
    const uint32_t end = as<uint32_t>(last).get(2);
    std::memcpy(to + 44, &end, sizeof end);
  });
}

bool transpose_blocks(const GridCopy& grid) {
  const ptrdiff_t plane = grid.from_column_stride;
  const ptrdiff_t stride = grid.to_row_stride;
  return for_each_block(grid, [=, columns = grid.columns](const uint8_t* from, uint8_t* to) {
    LANEWISE_ROLLED
    for (size_t start = 0; start < columns; start += 8) {
      const auto column = static_cast<ptrdiff_t>(std::min(start, columns - 8));
      const std::array block = interleaved<8>(from + column * plane, plane);
      uint8_t* row = to + column;
      LANEWISE_UNROLLED
      for (size_t i = 0; i < block.size(); ++i, row += 2 * stride) {
        int8::store_half<0>(row, block[i]);
        int8::store_half<1>(row + stride, block[i]);
      }
    }
  });
}

}  // namespace

bool transpose_bytes(const GridCopy& grid) {
  if (grid.rows < 16) return false;
  if (grid.columns >= 8) return transpose_blocks(grid);
  if (grid.to_row_stride != static_cast<ptrdiff_t>(grid.columns)) return false;
  if (grid.columns == 2) return interleave<2>(grid);
  if (grid.columns == 3) return interleave_three(grid);
  return grid.columns == 4 && interleave<4>(grid);
}

}  // namespace lanewise::kernels

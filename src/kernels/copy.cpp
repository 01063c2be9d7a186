#include "kernels/copy.h"

#include <algorithm>

#include "kernels/transpose_4x4.h"
#include "kernels/transpose_bytes.h"

namespace lanewise::kernels {
namespace {

template <size_t Size>
LANEWISE_INLINE void copy_fixed(const std::byte* from, std::byte* to) {
  if constexpr (Size >= 16) {
    LANEWISE_UNROLLED for (size_t i = 0; i < Size; i += 16) {
      store(reinterpret_cast<uint8_t*>(to + i), load(reinterpret_cast<const uint8_t*>(from + i)));
    }
  } else {
    std::memcpy(to, from, Size);
  }
}

/// For `Size` to twice `Size` bytes: the two copies overlap.
template <size_t Size>
LANEWISE_INLINE void copy_ends(const std::byte* from, std::byte* to, size_t bytes) {
  copy_fixed<Size>(from, to);
  copy_fixed<Size>(from + bytes - Size, to + bytes - Size);
}

LANEWISE_INLINE void copy_long(const std::byte* from, std::byte* to, size_t bytes) {
  copy_fixed<32>(from + bytes - 32, to + bytes - 32);
  LANEWISE_ROLLED for (const std::byte* last = from + bytes - 32; from < last; from += 32, to += 32) {
    pin(from);
    pin(to);
    copy_fixed<32>(from, to);
  }
}

/// Calls `loop` with the best way to copy one item, so that the choice is made outside the loop.
template <class Loop>
LANEWISE_INLINE void with_item_copy(size_t size, const Loop& loop) {
  using From = const std::byte*;
  using To = std::byte*;
  if (size > 32) return loop([size](From from, To to) { copy_long(from, to, size); });
  if (size >= 16) return loop([size](From from, To to) { copy_ends<16>(from, to, size); });
  if (size >= 8) return loop([size](From from, To to) { copy_ends<8>(from, to, size); });
  if (size > 4) return loop([size](From from, To to) { copy_ends<4>(from, to, size); });
  if (size == 4) return loop([](From from, To to) { copy_fixed<4>(from, to); });
  if (size >= 2) return loop([size](From from, To to) { copy_ends<2>(from, to, size); });
  if (size == 1) loop([](From from, To to) { *to = *from; });
}

void copy_items(const GridCopy& grid) {
  const ptrdiff_t from_step = grid.from_column_stride;
  const ptrdiff_t to_step = grid.to_column_stride;
  with_item_copy(grid.item_size, [&](const auto& copy) {
    LANEWISE_ROLLED for (ptrdiff_t row = 0; row < static_cast<ptrdiff_t>(grid.rows); ++row) {
      const std::byte* from = grid.from + row * grid.from_row_stride;
      std::byte* to = grid.to + row * grid.to_row_stride;
      LANEWISE_ROLLED for (size_t left = grid.columns; left > 0; --left, from += from_step, to += to_step) {
        copy(from, to);
      }
    }
  });
}

GridCopy part_of(GridCopy grid, size_t row, size_t rows, size_t column, size_t columns) {
  grid.from +=
      static_cast<ptrdiff_t>(row) * grid.from_row_stride + static_cast<ptrdiff_t>(column) * grid.from_column_stride;
  grid.to += static_cast<ptrdiff_t>(row) * grid.to_row_stride + static_cast<ptrdiff_t>(column) * grid.to_column_stride;
  grid.rows = rows;
  grid.columns = columns;
  return grid;
}

/// Three planes of 32-bit elements into pixels, as the input of a channels-first model needs.
void interleave_three(const GridCopy& grid) {
  const auto* from = reinterpret_cast<const float*>(grid.from);
  auto* to = reinterpret_cast<float*>(grid.to);
  const size_t plane = grid.from_column_stride / 4;
  size_t row = 0;
  // Each store's fourth lane is overwritten by the next pixel, so the last one goes singly.
  LANEWISE_ROLLED for (; row + 4 < grid.rows; row += 4, from += 4, to += 12) {
    const F32x4 second = load(from + plane);
    const F32x4 outer_low = xsimd::zip_lo(load(from), load(from + 2 * plane));
    const F32x4 outer_high = xsimd::zip_hi(load(from), load(from + 2 * plane));
    store(to, xsimd::zip_lo(outer_low, xsimd::zip_lo(second, second)));
    store(to + 3, xsimd::zip_hi(outer_low, xsimd::zip_lo(second, second)));
    store(to + 6, xsimd::zip_lo(outer_high, xsimd::zip_hi(second, second)));
    store(to + 9, xsimd::zip_hi(outer_high, xsimd::zip_hi(second, second)));
  }
  copy_items(part_of(grid, row, grid.rows - row, 0, 3));
}

/// For a grid whose source is consecutive down a column, and whose destination is along a row.
void transpose(const GridCopy& grid) {
  if (grid.item_size == 1 && transpose_bytes(grid)) return;
  if (grid.item_size == 4 && grid.columns == 3 && grid.to_row_stride == 12) return interleave_three(grid);
  if (grid.columns < 8 && (grid.item_size != 4 || grid.columns < 4)) {
    GridCopy turned = grid;
    std::swap(turned.rows, turned.columns);
    std::swap(turned.from_row_stride, turned.from_column_stride);
    std::swap(turned.to_row_stride, turned.to_column_stride);
    return copy_items(turned);
  }
  // Narrow strips keep the source's cache lines in use until all their elements are read.
  constexpr size_t kStrip = 32;
  for (size_t first = 0; first < grid.columns; first += kStrip) {
    const GridCopy strip = part_of(grid, 0, grid.rows, first, std::min(kStrip, grid.columns - first));
    if (strip.item_size != 4 || strip.rows < 4 || strip.columns < 4) {
      copy_items(strip);
      continue;
    }
    const size_t from_stride = strip.from_column_stride / 4;
    const size_t to_stride = strip.to_row_stride / 4;
    LANEWISE_ROLLED for (size_t row_start = 0; row_start < strip.rows; row_start += 4) {
      const size_t row = std::min(row_start, strip.rows - 4);
      LANEWISE_ROLLED for (size_t column_start = 0; column_start < strip.columns; column_start += 4) {
        const size_t column = std::min(column_start, strip.columns - 4);
        transpose_4x4(reinterpret_cast<const float*>(strip.from) + column * from_stride + row, from_stride,
                      reinterpret_cast<float*>(strip.to) + row * to_stride + column, to_stride);
      }
    }
  }
}

}  // namespace

void copy_bytes(const void* from, void* to, size_t bytes) {
  with_item_copy(bytes,
                 [&](const auto& copy) { copy(static_cast<const std::byte*>(from), static_cast<std::byte*>(to)); });
}

void fill_bytes(const void* element, size_t element_size, void* to, size_t bytes) {
  uint64_t bits = 0;
  copy_bytes(element, &bits, element_size);
  for (size_t size = element_size; size < 8; size *= 2) bits |= bits << (8 * size);
  auto* out = static_cast<uint8_t*>(to);
  if (bytes < 16) {
    const uint64_t pattern[] = {bits, bits};
    return copy_bytes(pattern, out, bytes);
  }
  const auto pattern = xsimd::bitwise_cast<uint8_t>(Vector<uint64_t>(bits));
  uint8_t* last = out + bytes - 16;
  LANEWISE_ROLLED for (; out < last; out += 16) {
    pin(out);
    store(out, pattern);
  }
  store(last, pattern);
}

void zero_bytes(void* to, size_t bytes) {
  const uint64_t zero = 0;
  fill_bytes(&zero, sizeof zero, to, bytes);
}

void copy_grid(const GridCopy& grid) {
  const auto size = static_cast<ptrdiff_t>(grid.item_size);
  const bool is_element = size == 1 || size == 2 || size == 4 || size == 8;
  if (is_element && grid.to_column_stride == size && grid.from_column_stride == 0 && grid.columns >= 8) {
    LANEWISE_ROLLED for (ptrdiff_t row = 0; row < static_cast<ptrdiff_t>(grid.rows); ++row) {
      fill_bytes(grid.from + row * grid.from_row_stride, size, grid.to + row * grid.to_row_stride, grid.columns * size);
    }
  } else if (is_element && grid.to_column_stride == size && grid.from_row_stride == size &&
             grid.from_column_stride > 0) {
    transpose(grid);
  } else {
    copy_items(grid);
  }
}

void gather_items(const std::byte* from, const int32_t* indices, size_t count, size_t item_size, std::byte* to) {
  LANEWISE_ROLLED for (; item_size == 4 && count >= 4; count -= 4, indices += 4, to += 16) {
    const auto at = [&](int lane) {
      int32_t item = 0;
      std::memcpy(&item, from + indices[lane] * size_t{4}, 4);
      return item;
    };
    store(reinterpret_cast<uint8_t*>(to), xsimd::bitwise_cast<uint8_t>(I32x4(at(0), at(1), at(2), at(3))));
  }
  with_item_copy(item_size, [&](const auto& copy) {
    LANEWISE_ROLLED for (size_t i = 0; i < count; ++i) copy(from + indices[i] * item_size, to + i * item_size);
  });
}

}  // namespace lanewise::kernels

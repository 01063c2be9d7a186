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

/// For at least four rows and columns of 32-bit elements. Lines that lie a power of two apart share a cache set, so
/// the side whose lines are further apart is walked along only eight of them at a time.
void transpose_words(const GridCopy& grid) {
  struct Axis {
    size_t size;
    size_t from_step;
    size_t to_step;
  };
  constexpr size_t kLength = 256;
  const size_t from_stride = grid.from_column_stride / 4;
  const size_t to_stride = grid.to_row_stride / 4;
  Axis along{grid.rows, 1, to_stride};
  Axis across{grid.columns, from_stride, 1};
  if (from_stride <= to_stride) std::swap(along, across);
  LANEWISE_ROLLED for (size_t start = 0; start < along.size; start += kLength) {
    const size_t end = std::min(start + kLength, along.size);
    LANEWISE_ROLLED for (size_t line = 0; line < across.size; line += 8) {
      const size_t last = std::min(line + 4, across.size - 4);
      const size_t first = std::min(line, last);
      LANEWISE_ROLLED for (size_t next = start; next < end; next += 4) {
        const size_t at = std::min(next, along.size - 4);
        const float* from = reinterpret_cast<const float*>(grid.from) + at * along.from_step;
        float* to = reinterpret_cast<float*>(grid.to) + at * along.to_step;
        transpose_4x4(from + first * across.from_step, from_stride, to + first * across.to_step, to_stride);
        if (last == first) continue;
        transpose_4x4(from + last * across.from_step, from_stride, to + last * across.to_step, to_stride);
      }
    }
  }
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
  if (grid.item_size == 4 && grid.rows >= 4) return transpose_words(grid);
  // Narrow strips keep the source's cache lines in use until all their elements are read.
  constexpr size_t kStrip = 32;
  for (size_t first = 0; first < grid.columns; first += kStrip)
    copy_items(part_of(grid, 0, grid.rows, first, std::min(kStrip, grid.columns - first)));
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

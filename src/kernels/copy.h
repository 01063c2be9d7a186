#pragma once

#include <cstddef>
#include <cstdint>

// Moves bytes with vectors. In wasm, memcpy leaves the module for each call, which costs more than a short copy.
// Strides are in bytes, and sources may be read 16 bytes past their end.

namespace lanewise::kernels {

void copy_bytes(const void* from, void* to, size_t bytes);

/// Repeats the element of `element_size` bytes (1, 2, 4 or 8) at `element`.
void fill_bytes(const void* element, size_t element_size, void* to, size_t bytes);
void zero_bytes(void* to, size_t bytes);

/// A `rows` x `columns` grid of items, each `item_size` consecutive bytes.
struct GridCopy {
  const std::byte* from = nullptr;
  ptrdiff_t from_row_stride = 0;
  ptrdiff_t from_column_stride = 0;
  std::byte* to = nullptr;
  ptrdiff_t to_row_stride = 0;
  ptrdiff_t to_column_stride = 0;
  size_t rows = 1;
  size_t columns = 1;
  size_t item_size = 0;
};

/// Has fast paths for transposing and for repeating.
void copy_grid(const GridCopy& grid);

/// Writes `count` items one after another; item i is the one at index `indices[i]` of `from`.
void gather_items(const std::byte* from, const int32_t* indices, size_t count, size_t item_size, std::byte* to);

}  // namespace lanewise::kernels

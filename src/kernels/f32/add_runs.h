#pragma once

#include <cstddef>

namespace lanewise::kernels {

/// Adds `count` runs of `length` floats, which lie one after another in `from`, to `to`: run i from
/// `first + i * stride` on. They may overlap there. What falls outside [0, size) is dropped.
void add_runs(const float* from, size_t count, size_t length, ptrdiff_t first, size_t stride, size_t size, float* to);

/// Adds `rows` rows of `length` floats to as many.
void add_rows(const float* from, size_t from_stride, size_t rows, size_t length, float* to, size_t to_stride);

}  // namespace lanewise::kernels

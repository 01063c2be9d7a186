#pragma once

#include <cstddef>

namespace lanewise::kernels {

/// Sums down each of `columns` neighbouring columns of `length` elements, which lie `stride` apart. That may be
/// negative. Floats are summed as doubles, and integers wrap around.
struct RunningSums {
  const void* input = nullptr;
  void* out = nullptr;
  size_t length = 0;
  ptrdiff_t stride = 1;
  size_t columns = 1;
};

/// For float, uint32_t and uint64_t.
template <class T>
void sum_down_columns(const RunningSums& sums);

}  // namespace lanewise::kernels

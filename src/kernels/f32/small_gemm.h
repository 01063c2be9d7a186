#pragma once

#include <cmath>
#include <cstddef>

namespace lanewise::kernels {

/// `count` products of a dense [rows, depth] matrix with a dense [depth, columns] one, clamped, one after another.
struct SmallProducts {
  const float* a = nullptr;
  /// The floats from one product's operand to the next one's.
  size_t a_step = 0;
  const float* b = nullptr;
  size_t b_step = 0;
  size_t count = 0;
  size_t rows = 0;
  size_t depth = 0;
  size_t columns = 0;
  float* out = nullptr;
  float min = -INFINITY;
  float max = INFINITY;
};

void multiply_small(const SmallProducts& products);

}  // namespace lanewise::kernels

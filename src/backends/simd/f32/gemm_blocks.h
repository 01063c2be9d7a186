#pragma once

#include <algorithm>
#include <cstdint>

#include "base/buffer.h"
#include "base/checked.h"
#include "kernels/f32/gemm.h"

namespace lanewise {

/// How a product is cut up, so that a block of weights stays in the second-level cache while rows pass over it, and
/// so that there are blocks for every thread.
struct GemmBlocks {
  size_t rows = 0;
  size_t columns = 0;

  /// `repeats` counts the products of this size that the threads share.
  static GemmBlocks of(size_t tile_rows, size_t rows, size_t depth, size_t columns, size_t repeats, int threads);

  /// Roughly the vector instructions of one block.
  double cost(size_t depth) const {
    return static_cast<double>(rows) * static_cast<double>(round_up<size_t>(columns, 4)) *
           static_cast<double>(depth + 4) / 4;
  }
};

/// Room for `count` packed matrices.
Buffer allocate_packed(size_t depth, size_t columns, size_t count = 1);

/// The bytes of `floats`, rounded up so that each thread's scratch has its own cache lines.
inline int64_t scratch_bytes_for(int64_t floats) {
  return round_up<int64_t>(checked_mul(floats, sizeof(float)), Buffer::kAlignment);
}

}  // namespace lanewise

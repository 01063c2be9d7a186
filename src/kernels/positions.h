#pragma once

#include <cstddef>
#include <cstdint>

#include "base/limits.h"

// Turns a gather's or a scatter's indices into positions in the data, which count items, and writes items there.

namespace lanewise::kernels {

/// Where the picked items would lie if all their indices were 0. The axes are listed innermost first.
struct PositionGrid {
  size_t rank = 0;
  size_t sizes[limits::kMaxRank] = {1};
  size_t strides[limits::kMaxRank] = {};
};

/// Writes those of the items from `first` on.
void list_positions(const PositionGrid& grid, size_t first, size_t count, int32_t* positions);

/// Indices along one axis of the data, which count from its end where they are negative.
struct AxisIndices {
  /// int64 if `is_wide`, or else int32.
  const void* data = nullptr;
  bool is_wide = true;
  /// From one item's index to the next item's.
  size_t step = 1;
  /// Of the axis.
  size_t size = 0;
  size_t stride = 0;
};

/// Moves each position along the axis. Returns false if an index is out of range, and the positions are then of no use.
bool add_indices(const AxisIndices& indices, size_t count, int32_t* positions);

/// Takes `count` items that lie one after another, and puts item i at `positions[i]` of `to`, in that order.
using Scatter = void (*)(const std::byte* from, const int32_t* positions, size_t count, size_t item_size,
                         std::byte* to);

void scatter_items(const std::byte* from, const int32_t* positions, size_t count, size_t item_size, std::byte* to);

/// These combine each element with the one that is there. Integers wrap around, and a NaN passes through.
template <class T>
struct ReducingScatter {
  static const Scatter kAdd, kMul, kMax, kMin;
};

extern template struct ReducingScatter<float>;
extern template struct ReducingScatter<int32_t>;
extern template struct ReducingScatter<int64_t>;

/// Writes the positions of the bytes that are not 0, and returns how many there are. `positions` may be null.
size_t find_flags(const uint8_t* flags, size_t count, int32_t* positions);

}  // namespace lanewise::kernels

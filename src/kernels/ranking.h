#pragma once

#include <cstddef>
#include <cstdint>

// Choosing and sorting 32-bit elements. A NaN counts as the largest float, and the two zeros are equal.

namespace lanewise::kernels {

struct Order {
  /// Or else int32.
  bool is_float = true;
  bool largest_first = true;
};

struct Ranked {
  /// Lower for an element that comes earlier.
  int32_t key;
  int32_t position;
};

/// Sorts by key in linear time, and keeps the order of equal ones. `spare` has room for as many.
void sort_ranked(Ranked* items, size_t count, Ranked* spare);

/// The room that `rank_first` needs.
constexpr size_t ranking_room(size_t length, size_t count) { return 2 * (length < 4 * count ? length : 4 * count); }

/// Leaves the first `count` of `length` elements, at least one, in order at the start of `room`. Ties go to the lower
/// position.
void rank_first(Order order, const void* elements, size_t length, size_t count, Ranked* room);

/// Lines of `length` elements, at least one. Ties go to the lowest position, or to the highest if `takes_last`.
struct ExtremeSearch {
  Order order;
  bool takes_last = false;
  size_t length = 0;
};

/// Writes the position of the first element in the order, for each of `rows` consecutive lines.
void find_in_rows(const ExtremeSearch& search, const void* elements, size_t rows, int64_t* positions);
/// The same for neighbouring columns, whose elements lie `stride` apart.
void find_in_columns(const ExtremeSearch& search, const void* elements, size_t columns, size_t stride,
                     int64_t* positions);

}  // namespace lanewise::kernels

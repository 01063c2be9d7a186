#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>

#include "base/limits.h"
#include "base/static_array.h"

namespace lanewise {

/// A dimension that is not known until the model runs. Only a graph value's shape may hold one.
inline constexpr int64_t kUnknownDim = -1;

/// Up to `kMaxRank` numbers, one for each axis: dimensions, but also strides, indices and permutations.
/// Growing past that is a LIMIT_EXCEEDED error.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<int64_t> dims) : Shape(std::span(dims.begin(), dims.size())) {}
  explicit Shape(std::span<const int64_t> dims);
  static Shape filled(int64_t rank, int64_t value);

  int rank() const { return rank_; }
  int64_t& operator[](int axis) { return dims_[axis]; }
  int64_t operator[](int axis) const { return dims_[axis]; }
  int64_t& back() { return dims_[rank_ - 1]; }
  int64_t back() const { return dims_[rank_ - 1]; }
  int64_t* begin() { return dims_.begin(); }
  int64_t* end() { return dims_.begin() + rank_; }
  const int64_t* begin() const { return dims_.begin(); }
  const int64_t* end() const { return dims_.begin() + rank_; }
  std::span<const int64_t> span() const { return {begin(), end()}; }
  bool operator==(const Shape& other) const;

  void push_back(int64_t dim) { insert(rank_, dim); }
  void append(const Shape& other);
  void insert(int axis, int64_t dim);
  void erase(int axis);
  /// The axes in [first, last).
  Shape slice(int first, int last) const;
  /// With leading 1s up to `rank`, as broadcasting reads it.
  Shape padded_to(int rank) const;
  /// Axis i of the result is axis `order[i]` of this.
  Shape permuted(const Shape& order) const;

  /// Whether no dimension is `kUnknownDim`.
  bool is_static() const;
  /// The product of the dimensions in [first, last), checked for overflow.
  int64_t count(int first, int last) const;
  int64_t count() const { return count(0, rank_); }
  /// Row-major strides, in elements.
  Shape strides() const;

 private:
  StaticArray<int64_t, limits::kMaxRank> dims_;
  int rank_ = 0;
};

/// Turns an axis in [-rank, rank) into one in [0, rank); any other is a SHAPE_MISMATCH error.
int resolve_axis(int64_t axis, int rank);

/// NumPy's broadcasting. An unknown dimension gives an unknown one unless the other side settles it.
Shape broadcast(const Shape& a, const Shape& b);

/// The strides that read a tensor of `shape` as if it had the larger shape `target`: 0 along broadcast axes.
Shape broadcast_strides(const Shape& shape, const Shape& target);

/// Steps `index` to the next position of `shape` in row-major order; false once it wraps to the start.
bool next_index(Shape& index, const Shape& shape);

}  // namespace lanewise

#include "base/shape.h"

#include <algorithm>

#include "base/checked.h"
#include "base/error.h"
#include "base/interrupt.h"

namespace lanewise {
namespace {

void check_rank(int64_t rank) {
  if (rank < 0 || rank > limits::kMaxRank) {
    fail(ErrorCode::kLimitExceeded, "a tensor has ", rank, " dimensions, but the limit is ", limits::kMaxRank);
  }
}

}  // namespace

Shape::Shape(std::span<const int64_t> dims) {
  check_rank(static_cast<int64_t>(dims.size()));
  for (const int64_t dim : dims) dims_[rank_++] = dim;
}

Shape Shape::filled(int64_t rank, int64_t value) {
  check_rank(rank);
  Shape shape;
  shape.dims_ = StaticArray<int64_t, limits::kMaxRank>(value);
  shape.rank_ = static_cast<int>(rank);
  return shape;
}

bool Shape::operator==(const Shape& other) const {
  if (rank_ != other.rank_) return false;
  for (int axis = 0; axis < rank_; ++axis) {
    if (dims_[axis] != other.dims_[axis]) return false;
  }
  return true;
}

void Shape::append(const Shape& other) {
  for (const int64_t dim : other) push_back(dim);
}

void Shape::insert(int axis, int64_t dim) {
  check_rank(rank_ + 1);
  for (int i = rank_++; i > axis; --i) dims_[i] = dims_[i - 1];
  dims_[axis] = dim;
}

void Shape::erase(int axis) {
  --rank_;
  for (int i = axis; i < rank_; ++i) dims_[i] = dims_[i + 1];
}

Shape Shape::slice(int first, int last) const { return Shape(span().subspan(first, std::max(last - first, 0))); }

Shape Shape::padded_to(int rank) const {
  Shape padded = *this;
  while (padded.rank_ < rank) padded.insert(0, 1);
  return padded;
}

Shape Shape::permuted(const Shape& order) const {
  Shape result = order;
  for (int64_t& entry : result) entry = dims_[entry];
  return result;
}

bool Shape::is_static() const {
  return std::all_of(begin(), end(), [](int64_t dim) { return dim >= 0; });
}

int64_t Shape::count(int first, int last) const {
  int64_t product = 1;
  for (int axis = first; axis < last; ++axis) product = checked_mul(product, dims_[axis]);
  return product;
}

Shape Shape::strides() const {
  Shape strides = filled(rank_, 1);
  for (int axis = rank_ - 2; axis >= 0; --axis) strides[axis] = checked_mul(strides[axis + 1], dims_[axis + 1]);
  return strides;
}

int resolve_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail(ErrorCode::kShapeMismatch, "axis ", axis, " is out of range for a tensor with ", rank, " dimensions");
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Shape broadcast(const Shape& a, const Shape& b) {
  Shape result = a.padded_to(b.rank());
  const int skipped = result.rank() - b.rank();
  for (int axis = 0; axis < b.rank(); ++axis) {
    int64_t& dim = result[skipped + axis];
    const int64_t other = b[axis];
    if (other == dim || other == 1) continue;
    if (dim == 1 || dim == kUnknownDim) {
      dim = other;
    } else if (other != kUnknownDim) {
      fail(ErrorCode::kShapeMismatch, "dims ", a, " and ", b, " cannot be broadcast together");
    }
  }
  return result;
}

Shape broadcast_strides(const Shape& shape, const Shape& target) {
  const Shape padded = shape.padded_to(target.rank());
  Shape strides = padded.strides();
  for (int axis = 0; axis < padded.rank(); ++axis) {
    if (padded[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

bool next_index(Shape& index, const Shape& shape) {
  count_steps(1);
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

}  // namespace lanewise

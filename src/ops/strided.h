#pragma once

#include <initializer_list>

#include "base/function_ref.h"
#include "ops/elements.h"

// Walks and copies through strides, which are in elements and may be zero or negative.

namespace lanewise {

/// Visits every position of `shape` in row-major order, in runs of at most `kRunLength`. `visit` gets one run for
/// each of the `strides`, of which there are at most four.
void for_each_run(const Shape& shape, std::initializer_list<Shape> strides, FunctionRef<void(const ElementRun*)> visit);

/// Elements of a tensor, picked out by strides from `first` on.
struct StridedView {
  const Tensor& tensor;
  Shape strides;
  int64_t first = 0;
};

/// Copies a box of `shape` between two tensors of one type.
void copy_strided(const StridedView& from, const StridedView& to, const Shape& shape);
/// The same into the whole of `to`.
void copy_strided(const StridedView& from, const Tensor& to);

/// Copies `count` consecutive elements between two tensors of one type.
void copy_elements(const Tensor& from, size_t from_first, const Tensor& to, size_t to_first, size_t count);

/// Sets every element of `to` to the first of `value`, which has its type.
void fill_with(const Tensor& value, const Tensor& to);

/// Writes the slices of `from` at `indices` along `axis` into `to`. The indices are in range.
void take_slices(const Tensor& from, int axis, std::span<const int32_t> indices, const Tensor& to);

}  // namespace lanewise

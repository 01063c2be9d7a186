#pragma once

#include "backends/simd/parallel.h"
#include "base/shape.h"
#include "kernels/copy.h"

namespace lanewise {

/// Elements of a tensor, picked out by strides from `first` on. Both count elements.
struct BoxView {
  Shape strides;
  int64_t first = 0;
};

/// A planned copy of a box of elements from one layout to another.
class BoxCopy {
 public:
  BoxCopy(const Shape& shape, const BoxView& from, const BoxView& to, size_t element_size, int threads);

  /// Whether both sides are one run of consecutive bytes.
  bool is_contiguous() const { return is_contiguous_; }
  int64_t from_offset() const { return from_offset_; }
  int64_t to_offset() const { return to_offset_; }

  /// Does nothing if the elements are already in place.
  void run(const void* from, void* to, int threads) const;

 private:
  struct Axis {
    size_t size = 1;
    ptrdiff_t from_stride = 0;
    ptrdiff_t to_stride = 0;
  };

  /// In bytes.
  int64_t from_offset_;
  int64_t to_offset_;
  bool is_contiguous_ = false;
  size_t item_size_;
  Axis rows_;
  Axis columns_;
  /// Innermost first.
  StaticArray<Axis, limits::kMaxRank> outer_;
  size_t outer_rank_ = 0;
  /// Whether threads share out the columns of each grid, or its rows.
  bool splits_columns_ = false;
  WorkSplit split_;
};

}  // namespace lanewise

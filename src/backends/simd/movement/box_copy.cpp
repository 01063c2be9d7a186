#include "backends/simd/movement/box_copy.h"

#include <algorithm>

namespace lanewise {

BoxCopy::BoxCopy(const Shape& shape, const BoxView& from, const BoxView& to, size_t element_size, int threads)
    : from_offset_(from.first * static_cast<int64_t>(element_size)),
      to_offset_(to.first * static_cast<int64_t>(element_size)),
      item_size_(element_size) {
  const auto element = static_cast<int64_t>(element_size);
  for (int i = shape.rank() - 1; i >= 0; --i) {
    if (shape[i] == 1) continue;
    const Axis axis{static_cast<size_t>(shape[i]), static_cast<ptrdiff_t>(from.strides[i] * element),
                    static_cast<ptrdiff_t>(to.strides[i] * element)};
    const auto item = static_cast<ptrdiff_t>(item_size_);
    const Axis inner = outer_rank_ > 0 ? outer_[outer_rank_ - 1] : Axis{1, item, item};
    const auto inner_size = static_cast<int64_t>(inner.size);
    if (axis.from_stride != inner.from_stride * inner_size || axis.to_stride != inner.to_stride * inner_size) {
      outer_[outer_rank_++] = axis;
    } else {
      (outer_rank_ > 0 ? outer_[outer_rank_ - 1].size : item_size_) *= axis.size;
    }
  }
  is_contiguous_ = outer_rank_ == 0;

  const auto take = [&](size_t index) {
    if (outer_rank_ == 0) return Axis{};
    const Axis axis = outer_[index];
    std::copy(outer_.begin() + index + 1, outer_.begin() + outer_rank_--, outer_.begin() + index);
    return axis;
  };
  columns_ = take(0);
  // The axis along which the source is consecutive makes the grid a transposition.
  const auto is_consecutive = [&](const Axis& axis) { return axis.from_stride == static_cast<ptrdiff_t>(item_size_); };
  const auto consecutive =
      static_cast<size_t>(std::find_if(outer_.begin(), outer_.begin() + outer_rank_, is_consecutive) - outer_.begin());
  rows_ = take(consecutive < outer_rank_ ? consecutive : 0);

  size_t grids = 1;
  for (size_t i = 0; i < outer_rank_; ++i) grids *= outer_[i].size;
  splits_columns_ = rows_.size < 16 && columns_.size > rows_.size;
  const size_t split_size = splits_columns_ ? columns_.size : rows_.size;
  const size_t other_size = splits_columns_ ? rows_.size : columns_.size;
  const double cost = static_cast<double>(other_size) * (2 + static_cast<double>(item_size_) / 6);
  split_ =
      WorkSplit::of(shape.count() == 0 ? 0 : grids * split_size, cost, threads, std::clamp<size_t>(split_size, 1, 16));
}

void BoxCopy::run(const void* from, void* to, int threads) const {
  const std::byte* source = static_cast<const std::byte*>(from) + from_offset_;
  std::byte* target = static_cast<std::byte*>(to) + to_offset_;
  if (is_contiguous_ && source == target) return;
  split_.run(threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
    const Axis& split = splits_columns_ ? columns_ : rows_;
    while (begin < end) {
      const size_t first = begin % split.size;
      const size_t count = std::min(end - begin, split.size - first);
      kernels::GridCopy grid{source,     rows_.from_stride, columns_.from_stride,
                             target,     rows_.to_stride,   columns_.to_stride,
                             rows_.size, columns_.size,     item_size_};
      (splits_columns_ ? grid.columns : grid.rows) = count;
      const auto move_along = [&](const Axis& axis, size_t position) {
        grid.from += static_cast<ptrdiff_t>(position) * axis.from_stride;
        grid.to += static_cast<ptrdiff_t>(position) * axis.to_stride;
      };
      move_along(split, first);
      for (size_t i = 0, rest = begin / split.size; rest > 0; rest /= outer_[i++].size) {
        move_along(outer_[i], rest % outer_[i].size);
      }
      kernels::copy_grid(grid);
      begin += count;
    }
  });
}

}  // namespace lanewise

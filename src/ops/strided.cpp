#include "ops/strided.h"

#include <algorithm>
#include <cstring>

#include "base/interrupt.h"

namespace lanewise {
namespace {

constexpr size_t kMaxOperands = 4;

struct Axis {
  size_t length = 1;
  ptrdiff_t steps[kMaxOperands] = {};
};

/// A walk's axes, innermost first, without those of length 1, and merged wherever every operand allows it.
class Walk {
 public:
  Walk(const Shape& shape, std::initializer_list<Shape> strides) {
    for (int source = shape.rank() - 1; source >= 0; --source) {
      if (shape[source] == 1) continue;
      Axis axis{static_cast<size_t>(shape[source])};
      bool merges = rank_ > 0;
      size_t operand = 0;
      for (const Shape& stride : strides) {
        axis.steps[operand] = static_cast<ptrdiff_t>(stride[source]);
        merges =
            merges && stride[source] == axes[rank_ - 1].steps[operand] * static_cast<int64_t>(axes[rank_ - 1].length);
        ++operand;
      }
      if (merges) {
        axes[rank_ - 1].length *= axis.length;
      } else {
        axes[rank_++] = axis;
      }
    }
  }

  /// Steps `offsets` to the next position of the axes from `first` on; false after the last.
  bool advance(int first) {
    for (int i = first; i < rank_; ++i) {
      const bool wraps = ++index_[i] == axes[i].length;
      const ptrdiff_t moves = wraps ? 1 - static_cast<ptrdiff_t>(axes[i].length) : 1;
      for (size_t operand = 0; operand < kMaxOperands; ++operand) offsets[operand] += moves * axes[i].steps[operand];
      if (!wraps) return true;
      index_[i] = 0;
    }
    return false;
  }

  Axis axes[limits::kMaxRank];
  ptrdiff_t offsets[kMaxOperands] = {};

 private:
  size_t index_[limits::kMaxRank] = {};
  int rank_ = 0;
};

/// Works in strips of columns, so that a transpose uses all of each cache line that it reads.
template <size_t Size>
void copy_plane(const std::byte* from, std::byte* to, const Axis& columns, const Axis& rows) {
  constexpr auto kSize = static_cast<ptrdiff_t>(Size);
  const ptrdiff_t from_step = columns.steps[0] * kSize;
  const ptrdiff_t to_step = columns.steps[1] * kSize;
  const auto width = static_cast<ptrdiff_t>(columns.length);
  const bool dense = from_step == kSize && to_step == kSize && width >= 16;
  const ptrdiff_t strip = dense || from_step == 0 ? width : 32;
  for (ptrdiff_t first = 0; first < width; first += strip) {
    const ptrdiff_t count = std::min(strip, width - first);
    count_steps(count * static_cast<ptrdiff_t>(rows.length));
    for (ptrdiff_t row = 0; row < static_cast<ptrdiff_t>(rows.length); ++row) {
      const std::byte* source = from + row * rows.steps[0] * kSize + first * from_step;
      std::byte* target = to + row * rows.steps[1] * kSize + first * to_step;
      if (dense) {
        std::memcpy(target, source, count * Size);
      } else {
        for (ptrdiff_t i = 0; i < count; ++i) std::memcpy(target + i * to_step, source + i * from_step, Size);
      }
    }
  }
}

/// A constant size turns the copy into one load and one store.
void copy_bytes(const std::byte* from, std::byte* to, size_t bytes) {
  if (bytes == 4) {
    std::memcpy(to, from, 4);
  } else if (bytes == 8) {
    std::memcpy(to, from, 8);
  } else if (bytes == 1) {
    *to = *from;
  } else if (bytes > 0) {
    std::memcpy(to, from, bytes);
  }
}

}  // namespace

void for_each_run(const Shape& shape, std::initializer_list<Shape> strides,
                  FunctionRef<void(const ElementRun*)> visit) {
  if (shape.count() == 0) return;
  Walk walk(shape, strides);
  const Axis& row = walk.axes[0];
  ElementRun runs[kMaxOperands];
  do {
    for (size_t first = 0; first < row.length; first += kRunLength) {
      for (size_t i = 0; i < strides.size(); ++i) {
        runs[i] = {walk.offsets[i] + static_cast<ptrdiff_t>(first) * row.steps[i],
                   std::min(kRunLength, row.length - first), row.steps[i]};
      }
      count_steps(runs[0].count);
      visit(runs);
    }
  } while (walk.advance(1));
}

void copy_strided(const StridedView& from, const StridedView& to, const Shape& shape) {
  if (shape.count() == 0) return;
  Walk walk(shape, {from.strides, to.strides});
  for (int i = 2; i < limits::kMaxRank; ++i) {
    if (walk.axes[i].steps[0] == 1) std::swap(walk.axes[1], walk.axes[i]);
  }
  const auto size = static_cast<ptrdiff_t>(size_of(to.tensor.type));
  auto* copy = size == 4 ? copy_plane<4> : copy_plane<8>;
  if (size < 4) copy = size == 1 ? copy_plane<1> : copy_plane<2>;
  do {
    copy(from.tensor.as<std::byte>() + (from.first + walk.offsets[0]) * size,
         to.tensor.as<std::byte>() + (to.first + walk.offsets[1]) * size, walk.axes[0], walk.axes[1]);
  } while (walk.advance(2));
}

void copy_strided(const StridedView& from, const Tensor& to) { copy_strided(from, {to, to.shape.strides()}, to.shape); }

void copy_elements(const Tensor& from, size_t from_first, const Tensor& to, size_t to_first, size_t count) {
  const size_t size = size_of(to.type);
  copy_bytes(from.as<std::byte>() + from_first * size, to.as<std::byte>() + to_first * size, count * size);
}

void fill_with(const Tensor& value, const Tensor& to) { copy_strided({value, Shape::filled(to.rank(), 0)}, to); }

void take_slices(const Tensor& from, int axis, std::span<const int32_t> indices, const Tensor& to) {
  const Lines lines(from.shape, axis);
  const size_t bytes = lines.inner * size_of(from.type);
  auto* target = to.as<std::byte>();
  for (size_t outer = 0; outer < lines.outer; ++outer) {
    const std::byte* source = from.as<std::byte>() + outer * lines.length * bytes;
    for (const int32_t index : indices) {
      copy_bytes(source + index * bytes, target, bytes);
      target += bytes;
    }
  }
}

}  // namespace lanewise

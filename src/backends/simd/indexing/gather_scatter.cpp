// Indices become positions a block at a time. On one that is out of range, the reference kernel runs and reports it.

#include <algorithm>
#include <atomic>

#include "backends/simd/indexing/planners.h"
#include "backends/simd/parallel.h"
#include "kernels/copy.h"
#include "kernels/fetch.h"
#include "kernels/positions.h"
#include "ops/elements.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"

namespace lanewise {
namespace {

constexpr size_t kBlock = 1024;

bool has_plain_indices(const OpCall& call) {
  return call.input(1).type == ElementType::kInt64 || call.input(1).type == ElementType::kInt32;
}

int batch_rank(const OpCall& call) {
  const int64_t asked = call.attributes()[attr::batch_dims];
  return static_cast<int>(asked < 0 ? asked + call.input(1).rank() : asked);
}

/// The items that GatherElements, GatherND or a scatter names in its data.
class Picks {
 public:
  explicit Picks(const OpCall& call) : item_size_(size_of(call.input(0).type)), data_(call.input(0).shape) {
    const Shape& indices = call.input(1).shape;
    strides_ = data_.strides();
    if (call.node.is(ops::GatherElements) || call.node.is(ops::ScatterElements)) {
      first_axis_ = axis_of(call, data_, attr::axis);
      for (int axis = data_.rank() - 1; axis >= 0; --axis)
        add_axis(indices[axis], axis == first_axis_ ? 0 : strides_[axis]);
      return;
    }
    first_axis_ = batch_rank(call);
    axes_ = static_cast<int>(indices.back());
    const int64_t item = data_.count(first_axis_ + axes_, data_.rank());
    item_size_ *= static_cast<size_t>(item);
    for (int64_t& stride : strides_) stride /= item;
    add_axis(indices.count(first_axis_, indices.rank() - 1), 0);
    add_axis(indices.count(0, first_axis_), data_.count(first_axis_, first_axis_ + axes_));
  }

  size_t item_size() const { return item_size_; }

  WorkSplit split(int threads) const {
    return WorkSplit::of(count_, 8 + static_cast<double>(item_size_) / 6, threads, 16);
  }

  /// Calls `visit` with the positions of each block of items.
  void for_each_block(const RunContext& context, const WorkSplit& split,
                      FunctionRef<void(size_t first, const int32_t* positions, size_t count)> visit) const {
    const Tensor& indices = context.call.input(1);
    std::atomic<bool> is_valid = true;
    split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
      int32_t positions[kBlock];
      for (; begin < end && is_valid; begin += kBlock) {
        const size_t count = std::min(kBlock, end - begin);
        kernels::list_positions(grid_, begin, count, positions);
        for (int i = 0; i < axes_; ++i) {
          const kernels::AxisIndices axis{indices.as<std::byte>() + (begin * axes_ + i) * size_of(indices.type),
                                          indices.type == ElementType::kInt64, static_cast<size_t>(axes_),
                                          static_cast<size_t>(data_[first_axis_ + i]),
                                          static_cast<size_t>(strides_[first_axis_ + i])};
          if (!kernels::add_indices(axis, count, positions)) return is_valid.store(false);
        }
        visit(begin, positions, count);
      }
    });
    if (!is_valid) evaluate_reference(context.call);
  }

 private:
  void add_axis(int64_t size, int64_t stride) {
    count_ *= static_cast<size_t>(size);
    if (size == 1) return;
    const size_t last = grid_.rank - 1;
    if (grid_.rank > 0 && grid_.sizes[last] * grid_.strides[last] == static_cast<size_t>(stride)) {
      grid_.sizes[last] *= static_cast<size_t>(size);
    } else {
      grid_.sizes[grid_.rank] = static_cast<size_t>(size);
      grid_.strides[grid_.rank++] = static_cast<size_t>(stride);
    }
  }

  size_t item_size_;
  size_t count_ = 1;
  kernels::PositionGrid grid_;
  Shape data_;
  /// In items.
  Shape strides_;
  /// The axes of the data that each item has an index for.
  int first_axis_ = 0;
  int axes_ = 1;
};

/// Items that are picked in any order from a short stretch would each wait for their cache line.
void fetch_if_dense(const std::byte* data, const int32_t* positions, size_t count, size_t item_size) {
  constexpr size_t kMostBytesForEach = 16;
  const int32_t first = positions[0];
  if (positions[count - 1] <= first) return;
  const size_t bytes = static_cast<size_t>(positions[count - 1] - first) * item_size;
  if (bytes <= kMostBytesForEach * count) kernels::fetch_block(data + static_cast<size_t>(first) * item_size, bytes);
}

/// One thread does it all, since the order of updates to one element decides the result.
Task plan_scatter_by(const OpCall& call, kernels::Scatter scatter) {
  if (!scatter || !has_plain_indices(call)) return {};
  const Picks picks(call);
  const auto run = [=, split = picks.split(1)](const RunContext& context) {
    const Tensor& data = context.call.input(0);
    auto* out = context.call.output().as<std::byte>();
    if (out != data.data) kernels::copy_bytes(data.data, out, data.bytes());
    const auto* updates = context.call.input(2).as<std::byte>();
    picks.for_each_block(context, split, [&](size_t first, const int32_t* positions, size_t count) {
      scatter(updates + first * picks.item_size(), positions, count, picks.item_size(), out);
    });
  };
  return {.name = "scatter", .run = run, .may_overwrite = 1};
}

template <class T>
kernels::Scatter scatter_for(ScatterReduction reduction) {
  using Functions = kernels::ReducingScatter<T>;
  const kernels::Scatter scatters[] = {kernels::scatter_items, Functions::kAdd, Functions::kMul, Functions::kMax,
                                       Functions::kMin};
  return scatters[static_cast<size_t>(reduction)];
}

}  // namespace

Task plan_gather(const OpCall& call, int threads) {
  if (!has_plain_indices(call)) return {};
  const Shape& data = call.input(0).shape;
  const Lines lines(data, axis_of(call, data, attr::axis));
  const size_t batches = static_cast<size_t>(data.count(0, batch_rank(call)));
  const size_t count = call.input(1).count() / batches;
  const size_t item = lines.inner * size_of(call.input(0).type);
  const WorkSplit split =
      WorkSplit::of(lines.outer * count, 4 + static_cast<double>(item) / 6, threads, count < 8 ? count : 1);
  const auto run = [=](const RunContext& context) {
    const Tensor& indices = context.call.input(1);
    auto* positions = reinterpret_cast<int32_t*>(context.scratch);
    kernels::zero_bytes(positions, batches * count * sizeof(int32_t));
    if (!kernels::add_indices({indices.data, indices.type == ElementType::kInt64, 1, lines.length, 1}, batches * count,
                              positions)) {
      return evaluate_reference(context.call);
    }
    split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
      const auto from = [&] { return context.call.input(0).as<std::byte>() + begin / count * lines.length * item; };
      const auto to = [&] { return context.call.output().as<std::byte>() + begin * item; };
      // With a few indices, each is a column that is copied down all the lines.
      if (count < 8 && batches == 1) {
        for (size_t i = 0; i < count; ++i) {
          kernels::copy_grid({from() + positions[i] * item, 0, static_cast<ptrdiff_t>(lines.length * item),
                              to() + i * item, 0, static_cast<ptrdiff_t>(count * item), 1, (end - begin) / count,
                              item});
        }
        return;
      }
      for (size_t taken = 0; begin < end; begin += taken) {
        taken = std::min(count - begin % count, end - begin);
        const size_t batch = begin / count / (lines.outer / batches);
        kernels::gather_items(from(), positions + batch * count + begin % count, taken, item, to());
      }
    });
  };
  return {"gather", run, static_cast<int64_t>(batches * count) * int64_t{sizeof(int32_t)}};
}

Task plan_picks(const OpCall& call, int threads) {
  if (!has_plain_indices(call)) return {};
  const Picks picks(call);
  return {"gather", [=, split = picks.split(threads)](const RunContext& context) {
            picks.for_each_block(context, split, [&](size_t first, const int32_t* positions, size_t count) {
              fetch_if_dense(context.call.input(0).as<std::byte>(), positions, count, picks.item_size());
              kernels::gather_items(context.call.input(0).as<std::byte>(), positions, count, picks.item_size(),
                                    context.call.output().as<std::byte>() + first * picks.item_size());
            });
          }};
}

Task plan_scatter(const OpCall& call, int /*threads*/) {
  const ElementType type = call.input(0).type;
  const ScatterReduction reduction = call.attributes()[attr::reduction];
  if (type == ElementType::kFloat32) return plan_scatter_by(call, scatter_for<float>(reduction));
  if (type == ElementType::kInt32) return plan_scatter_by(call, scatter_for<int32_t>(reduction));
  if (type == ElementType::kInt64) return plan_scatter_by(call, scatter_for<int64_t>(reduction));
  return plan_scatter_by(call, reduction == ScatterReduction::kNone ? kernels::scatter_items : nullptr);
}

}  // namespace lanewise

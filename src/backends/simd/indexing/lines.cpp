// The operators that rank or sum each line along one axis.

#include <algorithm>

#include "backends/simd/indexing/planners.h"
#include "backends/simd/parallel.h"
#include "base/checked.h"
#include "kernels/copy.h"
#include "kernels/ranking.h"
#include "kernels/running_sums.h"
#include "ops/elements.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"

namespace lanewise {
namespace {

using enum ElementType;

bool can_be_ranked(ElementType type) { return type == kFloat32 || type == kInt32; }

/// Shares out all the lines, and calls `work` for neighbouring ones that have the same outer position.
void for_each_strip(const RunContext& context, const WorkSplit& split, const Lines& lines,
                    FunctionRef<void(size_t line, size_t count)> work) {
  split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
    for (size_t count = 0; begin < end; begin += count) {
      count = std::min(lines.inner - begin % lines.inner, end - begin);
      work(begin, count);
    }
  });
}

}  // namespace

Task plan_top_k(const OpCall& call, int threads) {
  const Tensor& input = call.input(0);
  if (!can_be_ranked(input.type)) return {};
  const int axis = axis_of(call, input.shape, attr::line_axis);
  const Lines from(input.shape, axis);
  const Lines to(call.output().shape, axis);
  const kernels::Order order{input.type == kFloat32, call.attributes()[attr::largest]};
  const WorkSplit split = WorkSplit::of(
      from.count(), 6.0 * static_cast<double>(from.length) + 60.0 * static_cast<double>(to.length), threads);
  const auto room =
      static_cast<int64_t>(kernels::ranking_room(from.length, to.length)) * int64_t{sizeof(kernels::Ranked)};
  const auto thread_bytes =
      round_up<int64_t>(room + (from.inner > 1 ? 4 * static_cast<int64_t>(from.length) : 0), Buffer::kAlignment);
  const auto run = [=](const RunContext& context) {
    split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
      std::byte* scratch = context.scratch + thread_bytes * thread.index;
      auto* ranked = reinterpret_cast<kernels::Ranked*>(scratch);
      auto* values = context.call.output().as<int32_t>();
      int64_t* positions = context.call.outputs.size() > 1 ? context.call.output(1).as<int64_t>() : nullptr;
      for (size_t line = begin; line < end; ++line) {
        const std::byte* elements = context.call.input(0).as<std::byte>() + 4 * from[line].first;
        if (from.inner > 1) {
          kernels::copy_grid({elements, 0, 4 * from[line].step, scratch + room, 0, 4, 1, from.length, 4});
          elements = scratch + room;
        }
        kernels::rank_first(order, elements, from.length, to.length, ranked);
        for (size_t i = 0, target = to[line].first; i < to.length; ++i, target += to.inner) {
          values[target] = reinterpret_cast<const int32_t*>(elements)[ranked[i].position];
          if (positions) positions[target] = ranked[i].position;
        }
      }
    });
  };
  return {"top_k", run, thread_bytes * split.threads};
}

Task plan_extreme_search(const OpCall& call, int threads) {
  const Tensor& input = call.input(0);
  if (!can_be_ranked(input.type)) return {};
  const Lines lines(input.shape, axis_of(call, input.shape, attr::axis));
  const kernels::ExtremeSearch search{
      {input.type == kFloat32, call.node.is(ops::ArgMax)}, call.attributes()[attr::select_last_index], lines.length};
  const WorkSplit split =
      WorkSplit::of(lines.count(), 3.0 * static_cast<double>(lines.length), threads, lines.inner > 1 ? 16 : 1);
  return {"arg_extreme", [=](const RunContext& context) {
            const auto* elements = context.call.input(0).as<int32_t>();
            auto* positions = context.call.output().as<int64_t>();
            if (lines.inner > 1) {
              return for_each_strip(context, split, lines, [&](size_t line, size_t count) {
                kernels::find_in_columns(search, elements + lines[line].first, count, lines.inner, positions + line);
              });
            }
            split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
              kernels::find_in_rows(search, elements + begin * lines.length, end - begin, positions + begin);
            });
          }};
}

Task plan_running_sums(const OpCall& call, int /*threads*/) {
  const ElementType type = call.input(0).type;
  const auto sum = type == kFloat32 ? kernels::sum_down_columns<float>
                   : type == kInt32 ? kernels::sum_down_columns<uint32_t>
                   : type == kInt64 ? kernels::sum_down_columns<uint64_t>
                                    : nullptr;
  if (!sum) return {};
  // The axis is an input, which only the run can read.
  return {"running_sums", [=](const RunContext& context) {
            const Tensor& input = context.call.input(0);
            const Lines lines(input.shape, resolve_axis(int_of(&context.call.input(1), 0, "the axis"), input.rank()));
            const bool reverse = context.call.attributes()[attr::reverse];
            const size_t skipped = context.call.attributes()[attr::exclusive] ? 1 : 0;
            const ptrdiff_t stride = lines[0].step * (reverse ? -1 : 1);
            const size_t size = size_of(type);
            const WorkSplit split = WorkSplit::of(lines.count(), 4.0 * static_cast<double>(lines.length),
                                                  context.threads, lines.inner > 1 ? 16 : 1);
            for_each_strip(context, split, lines, [&](size_t line, size_t count) {
              const size_t first = (lines[line].first + (reverse ? (lines.length - 1) * lines.inner : 0)) * size;
              std::byte* out = context.call.output().as<std::byte>() + first;
              if (skipped > 0) kernels::zero_bytes(out, count * size);
              if (lines.length == skipped) return;
              sum({input.as<std::byte>() + first, out + static_cast<ptrdiff_t>(skipped * size) * stride,
                   lines.length - skipped, stride, count});
            });
          }};
}

}  // namespace lanewise

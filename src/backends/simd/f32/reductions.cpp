#include <algorithm>

#include "backends/simd/f32/compilers.h"
#include "backends/simd/parallel.h"
#include "backends/simd/stateless_kernel.h"
#include "base/checked.h"
#include "kernels/f32/reduce.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"
#include "ops/standard/reduce.h"

namespace lanewise {
namespace {

using kernels::Reducer;

/// A tensor as [outer, length, inner], where `length` is what an operator works along.
struct Lanes {
  size_t outer = 1;
  size_t length = 1;
  size_t inner = 1;

  static Lanes of(const Shape& shape, int first, int last) {
    return {static_cast<size_t>(shape.count(0, first)), static_cast<size_t>(shape.count(first, last)),
            static_cast<size_t>(shape.count(last, shape.rank()))};
  }
};

using RowWork = std::function<void(const OpCall&, const float* input, size_t first_row, size_t rows)>;

Task over_rows(std::string_view name, const Lanes& lanes, double element_cost, int threads, RowWork work) {
  const WorkSplit split = WorkSplit::of(lanes.outer, 16 + static_cast<double>(lanes.length) * element_cost, threads);
  return {name, [=, work = std::move(work)](const RunContext& context) {
            split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
              work(context.call, context.call.input(0).as<float>() + begin * lanes.length, begin, end - begin);
            });
          }};
}

/// The reduced axes, if nothing but axes of size 1 lies between them.
std::optional<Lanes> reduced_lanes(const OpCall& call) {
  const Reduction reduction = resolve_reduction(call);
  const Shape& shape = call.input(0).shape;
  Lanes lanes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (reduction.reduces(axis) && shape[axis] > 1 && lanes.inner > 1) return std::nullopt;
    (reduction.reduces(axis) ? lanes.length : lanes.length > 1 ? lanes.inner : lanes.outer) *= shape[axis];
  }
  return lanes;
}

/// A long column is reduced in pieces of a fixed size: they stay in the cache, threads can share them, and small
/// elements do not vanish beside the total.
Task plan_column_reduction(const Lanes& lanes, Reducer reducer, float scale, int threads) {
  const size_t piece = std::max<size_t>(4096 / lanes.inner, 64);
  const size_t pieces = ceil_div(lanes.length, piece);
  const WorkSplit split =
      WorkSplit::of(lanes.outer * pieces, static_cast<double>(std::min(piece, lanes.length) * lanes.inner), threads);
  const auto run = [=](const RunContext& context) {
    auto* out = context.call.output().as<float>();
    float* partial = pieces > 1 ? reinterpret_cast<float*>(context.scratch) : out;
    const auto reduce = [&](const float* input, size_t outputs, size_t rows, float* to, float factor) {
      kernels::reduce_windows(reducer, {.input = input,
                                        .outputs = outputs,
                                        .window_stride = rows * lanes.inner,
                                        .columns = rows,
                                        .column_stride = lanes.inner,
                                        .channels = lanes.inner,
                                        .out = to,
                                        .out_stride = lanes.inner,
                                        .scale = factor});
    };
    split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
      for (size_t i = begin; i < end; ++i) {
        const size_t row = i % pieces * piece;
        reduce(context.call.input(0).as<float>() + (i / pieces * lanes.length + row) * lanes.inner, 1,
               std::min(piece, lanes.length - row), partial + i * lanes.inner, pieces > 1 ? 1 : scale);
      }
    });
    if (pieces > 1) reduce(partial, lanes.outer, pieces, out, scale);
  };
  return {"reduce_f32", run, pieces > 1 ? static_cast<int64_t>(lanes.outer * pieces * lanes.inner * sizeof(float)) : 0};
}

Task plan_column_softmax(const Lanes& lanes, bool logarithm, int threads) {
  const WorkSplit split = WorkSplit::of(lanes.outer * lanes.inner, 8 * static_cast<double>(lanes.length), threads, 16);
  const auto run = [=](const RunContext& context) {
    split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
      for (size_t count = 0; begin < end; begin += count) {
        count = std::min(lanes.inner - begin % lanes.inner, end - begin);
        const size_t first = begin / lanes.inner * lanes.length * lanes.inner + begin % lanes.inner;
        kernels::softmax_columns(context.call.input(0).as<float>() + first, lanes.length, lanes.inner, count, logarithm,
                                 context.call.output().as<float>() + first);
      }
    });
  };
  return {.name = "softmax_f32", .run = run, .may_overwrite = 1};
}

}  // namespace

Task plan_reduction(const OpCall& call, int threads) {
  const std::optional<Lanes> lanes = reduced_lanes(call);
  if (!lanes) return {};
  const Node& node = call.node;
  const Reducer reducer = node.is(ops::ReduceMax)   ? Reducer::kMax
                          : node.is(ops::ReduceMin) ? Reducer::kMin
                                                    : Reducer::kSum;
  const float scale = node.is(ops::ReduceMean) ? 1 / static_cast<float>(lanes->length) : 1;
  if (lanes->inner > 1) return plan_column_reduction(*lanes, reducer, scale, threads);
  return over_rows("reduce_f32", *lanes, 0.5, threads,
                   [=, length = lanes->length](const OpCall& run, const float* input, size_t first, size_t rows) {
                     kernels::reduce_rows(reducer, input, rows, length, scale, run.output().as<float>() + first);
                   });
}

Task plan_softmax(const OpCall& call, int threads) {
  const Shape& shape = call.input(0).shape;
  const int axis = axis_of(call, shape, attr::line_axis);
  const Lanes lanes = Lanes::of(shape, axis, axis + 1);
  const bool logarithm = call.node.is(ops::LogSoftmax);
  if (lanes.inner > 1) return plan_column_softmax(lanes, logarithm, threads);
  Task task = over_rows(
      "softmax_f32", lanes, 6, threads, [=](const OpCall& run, const float* input, size_t first, size_t rows) {
        kernels::softmax_rows(input, rows, lanes.length, logarithm, run.output().as<float>() + first * lanes.length);
      });
  task.may_overwrite = 1;
  return task;
}

Task plan_layer_norm(const OpCall& call, int threads) {
  const Shape& shape = call.input(0).shape;
  const int axis = axis_of(call, shape, attr::line_axis);
  const Lanes lanes = Lanes::of(shape, axis, shape.rank());
  const Shape row = shape.slice(axis, shape.rank()).padded_to(shape.rank());
  for (const Tensor* factor : {call.optional(1), call.optional(2)}) {
    if (factor && factor->shape.padded_to(shape.rank()) != row) return {};
  }
  const auto epsilon = static_cast<float>(call.attributes()[attr::epsilon]);
  const bool subtract_mean = !call.attributes()[attr::rms];
  Task task = over_rows(
      "layer_norm_f32", lanes, 3, threads, [=](const OpCall& run, const float* input, size_t first, size_t rows) {
        const auto data_of = [&](size_t index) { return run.optional(index) ? run.input(index).as<float>() : nullptr; };
        kernels::normalize_rows({lanes.length, data_of(1), data_of(2), epsilon, subtract_mean}, input, rows,
                                run.output().as<float>() + first * lanes.length);
      });
  task.may_overwrite = 1;
  return task;
}

}  // namespace lanewise

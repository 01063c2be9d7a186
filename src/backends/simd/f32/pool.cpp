#include <algorithm>

#include "backends/simd/f32/compilers.h"
#include "backends/simd/f32/gemm_blocks.h"
#include "backends/simd/parallel.h"
#include "backends/simd/stateless_kernel.h"
#include "backends/simd/window_axes.h"
#include "kernels/f32/pool_winners.h"
#include "ops/standard/ops.h"

namespace lanewise {
namespace {

constexpr double kMaxLineCost = 1e9;

/// Neighbouring outputs along one axis whose windows are cut alike by the edges.
struct WindowRun {
  size_t first = 0;
  size_t count = 0;
  /// Of the first window.
  WindowAxis::Taps taps;
  /// This axis's factor of what an average divides by.
  size_t divisor = 1;
};

/// Empty if some window lies wholly in the padding.
std::vector<WindowRun> list_runs(const OpCall& call, const Window& window, int from_end, bool merges) {
  const WindowAxis axis = window_axis(window, from_end);
  WindowAxis padded = axis;
  if (call.attributes()[attr::count_include_pad] && from_end < window.input.rank()) {
    padded.input += axis.padding + window.pads_end[window.input.rank() - 1 - from_end];
    padded.padding = 0;
  }
  std::vector<WindowRun> runs;
  for (size_t position = 0; position < axis.output; ++position) {
    const WindowRun run{position, 1, axis.taps(position), padded.taps(position).count};
    if (run.taps.count == 0) return {};
    const bool is_alike = merges && !runs.empty() && runs.back().taps.first == run.taps.first &&
                          runs.back().taps.count == run.taps.count && runs.back().divisor == run.divisor;
    if (is_alike) {
      ++runs.back().count;
    } else {
      runs.push_back(run);
    }
  }
  return runs;
}

/// Reduces neighbouring windows of one line.
using WindowsWork = void (*)(const OpCall&, const kernels::WindowReduction&);

void pool_windows(const OpCall& call, const kernels::WindowReduction& windows) {
  kernels::reduce_windows(call.node.is(ops::MaxPool) ? kernels::Reducer::kPoolMax : kernels::Reducer::kSum, windows);
}

void pool_with_winners(const OpCall& call, const kernels::WindowReduction& windows) {
  kernels::find_pool_winners(windows, call.input(0).as<float>(),
                             call.output(1).as<int64_t>() + (windows.out - call.output().as<float>()));
}

Task plan_pool(const OpCall& call, int threads, WindowsWork work) {
  const Shape& shape = call.input(0).shape;
  const Window window = resolve_window(call.attributes(), shape, Shape(call.attributes()[attr::kernel]));
  if (window.input.rank() > 2) return {};
  std::vector<WindowRun> rows = list_runs(call, window, 1, false);
  std::vector<WindowRun> columns = list_runs(call, window, 0, true);
  if (rows.empty() || columns.empty()) return {};

  const WindowAxis y = window_axis(window, 1);
  const WindowAxis x = window_axis(window, 0);
  const auto channels = static_cast<size_t>(shape.back());
  const size_t input_line = x.input * channels;
  const auto across = static_cast<double>(x.output * channels) * static_cast<double>(x.kernel);
  const double in_one_pass = across * static_cast<double>(y.kernel);
  const double in_two_passes = across + static_cast<double>(input_line) * static_cast<double>(y.kernel + 2);
  // Large windows that overlap are reduced down the whole line first, and then across it.
  const bool is_separated = in_two_passes < in_one_pass && call.outputs.size() == 1;
  const double line_cost = is_separated ? in_two_passes : in_one_pass;
  // A timeout cannot act within a line, but it can within the reference kernel.
  if (line_cost > kMaxLineCost && y.kernel * x.kernel > 64) return {};
  const WorkSplit split = WorkSplit::of(shape[0] * y.output, line_cost, threads);
  const int64_t thread_bytes = is_separated ? scratch_bytes_for(static_cast<int64_t>(input_line)) : 0;
  const auto run = [=, rows = std::move(rows), columns = std::move(columns)](const RunContext& context) {
    split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
      for (size_t line = begin; line < end; ++line) {
        const WindowRun& row = rows[line % y.output];
        kernels::WindowReduction down{
            .input = context.call.input(0).as<float>() + (line / y.output * y.input + row.taps.position) * input_line,
            .rows = row.taps.count,
            .row_stride = y.dilation * input_line,
            .channels = input_line,
            .out = reinterpret_cast<float*>(context.scratch + thread_bytes * thread.index)};
        if (is_separated) {
          work(context.call, down);
          down = {.input = down.out};
        }
        for (const WindowRun& column : columns) {
          // Without a stride, the next window's channels follow this one's, so they fill the vectors together.
          const size_t joined = x.stride == 1 ? column.count : 1;
          work(context.call, {.input = down.input + column.taps.position * channels,
                              .outputs = column.count / joined,
                              .window_stride = x.stride * channels,
                              .rows = down.rows,
                              .row_stride = down.row_stride,
                              .columns = column.taps.count,
                              .column_stride = x.dilation * channels,
                              .channels = joined * channels,
                              .out = context.call.output().as<float>() + (line * x.output + column.first) * channels,
                              .out_stride = channels,
                              .scale = 1 / (static_cast<float>(row.divisor) * static_cast<float>(column.divisor))});
        }
      }
    });
  };
  return {call.node.is(ops::MaxPool) ? "max_pool_f32" : "average_pool_f32", run, thread_bytes * split.threads};
}

template <WindowsWork Work>
Task plan_pool_by(const OpCall& call, int threads) {
  return plan_pool(call, threads, Work);
}

}  // namespace

KernelPtr compile_pool(const KernelRequest& request) {
  return request.node.outputs.size() == 1 ? make_stateless_kernel(plan_pool_by<pool_windows>) : nullptr;
}

KernelPtr compile_pool_with_winners(const KernelRequest& request) {
  return request.node.outputs.size() == 2 ? make_stateless_kernel(plan_pool_by<pool_with_winners>) : nullptr;
}

}  // namespace lanewise

#include <algorithm>

#include "backends/simd/f32/compilers.h"
#include "backends/simd/parallel.h"
#include "backends/simd/stateless_kernel.h"
#include "backends/simd/window_axes.h"
#include "kernels/f32/reduce.h"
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
  const WindowAxis axis = WindowAxis::of(window, from_end);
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

Task plan_pool(const OpCall& call, int threads) {
  const Shape& shape = call.input(0).shape;
  const Window window = resolve_window(call.attributes(), shape, Shape(call.attributes()[attr::kernel]));
  if (window.input.rank() > 2) return {};
  std::vector<WindowRun> rows = list_runs(call, window, 1, false);
  std::vector<WindowRun> columns = list_runs(call, window, 0, true);
  if (rows.empty() || columns.empty()) return {};

  const WindowAxis y = WindowAxis::of(window, 1);
  const WindowAxis x = WindowAxis::of(window, 0);
  const auto channels = static_cast<size_t>(shape.back());
  const bool is_max = call.node.is(ops::MaxPool);
  const double line_cost =
      static_cast<double>(x.output * channels) * static_cast<double>(y.kernel) * static_cast<double>(x.kernel);
  // A timeout cannot act within a line, but it can within the reference kernel.
  if (line_cost > kMaxLineCost && y.kernel * x.kernel > 64) return {};
  const WorkSplit split = WorkSplit::of(shape[0] * y.output, line_cost, threads);
  const auto run = [=, rows = std::move(rows), columns = std::move(columns)](const RunContext& context) {
    split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
      for (size_t line = begin; line < end; ++line) {
        const WindowRun& row = rows[line % y.output];
        const size_t first_pixel = (line / y.output * y.input + row.taps.position) * x.input;
        for (const WindowRun& column : columns) {
          kernels::reduce_windows(
              is_max ? kernels::Reducer::kPoolMax : kernels::Reducer::kSum,
              {.input = context.call.input(0).as<float>() + (first_pixel + column.taps.position) * channels,
               .outputs = column.count,
               .window_stride = x.stride * channels,
               .rows = row.taps.count,
               .row_stride = y.dilation * x.input * channels,
               .columns = column.taps.count,
               .column_stride = x.dilation * channels,
               .channels = channels,
               .out = context.call.output().as<float>() + (line * x.output + column.first) * channels,
               .out_stride = channels,
               .scale = 1 / (static_cast<float>(row.divisor) * static_cast<float>(column.divisor))});
        }
      }
    });
  };
  return {is_max ? "max_pool_f32" : "average_pool_f32", run};
}

}  // namespace

KernelPtr compile_pool(const KernelRequest& request) {
  return request.node.outputs.size() == 1 ? make_stateless_kernel(plan_pool) : nullptr;
}

}  // namespace lanewise

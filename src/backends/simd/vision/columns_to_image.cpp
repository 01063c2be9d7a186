#include <utility>

#include "backends/simd/parallel.h"
#include "backends/simd/vision/compilers.h"
#include "backends/simd/window_axes.h"
#include "kernels/copy.h"
#include "kernels/f32/add_runs.h"
#include "ops/shape_rules.h"

namespace lanewise {
namespace {

/// The windows along an axis whose tap number `tap` lies within the image. Windows and taps change roles.
WindowAxis::Taps inside_windows(WindowAxis axis, size_t tap) {
  std::swap(axis.kernel, axis.output);
  std::swap(axis.stride, axis.dilation);
  return axis.taps(tap);
}

void add_tap(const WindowAxis& y, const WindowAxis& x, size_t tap, const float* from, float* image) {
  const WindowAxis::Taps rows = inside_windows(y, tap / x.kernel);
  const WindowAxis::Taps columns = inside_windows(x, tap % x.kernel);
  if (rows.count == 0 || columns.count == 0) return;
  from += rows.first * x.output + columns.first;
  float* to = image + rows.position * x.input + columns.position;
  if (x.stride == 1) return kernels::add_rows(from, x.output, rows.count, columns.count, to, y.stride * x.input);
  for (size_t row = 0; row < rows.count; ++row)
    kernels::add_rows(from + row * x.output, 1, columns.count, 1, to + row * y.stride * x.input, x.stride);
}

}  // namespace

Task plan_columns_to_image(const OpCall& call, int threads) {
  const Shape& shape = call.output().shape;
  if (shape.rank() > 4) return {};
  const Window window = resolve_window(call.attributes(), channels_last(shape), sizes_of(call.input(2)));
  const WindowAxis y = window_axis(window, 1);
  const WindowAxis x = window_axis(window, 0);
  const size_t taps = y.kernel * x.kernel;
  const size_t pixels = y.input * x.input;
  const WorkSplit split =
      WorkSplit::of(shape.count(0, 2), static_cast<double>(taps * y.output * (x.output + 20)), threads);
  return {"columns_to_image_f32", [=](const RunContext& context) {
            split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
              for (size_t plane = begin; plane < end; ++plane) {
                float* out = context.call.output().as<float>() + plane * pixels;
                kernels::zero_bytes(out, pixels * sizeof(float));
                // The last tap goes first, so that each pixel takes its terms in the order of their windows.
                for (size_t tap = taps; tap-- > 0;) {
                  const float* from = context.call.input(0).as<float>() + (plane * taps + tap) * y.output * x.output;
                  add_tap(y, x, tap, from, out);
                }
              }
            });
          }};
}

}  // namespace lanewise

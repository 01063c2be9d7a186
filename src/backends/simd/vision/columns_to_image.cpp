#include "backends/simd/parallel.h"
#include "backends/simd/vision/compilers.h"
#include "backends/simd/window_axes.h"
#include "kernels/copy.h"
#include "kernels/f32/add_runs.h"
#include "ops/shape_rules.h"

namespace lanewise {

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
                  const auto first =
                      static_cast<ptrdiff_t>(x.origin(0) + static_cast<int64_t>(tap % x.kernel * x.dilation));
                  const size_t length = x.stride == 1 ? x.output : 1;
                  for (size_t row = 0; row < static_cast<size_t>(y.output); ++row, from += x.output) {
                    const int64_t line = y.origin(row) + static_cast<int64_t>(tap / x.kernel * y.dilation);
                    if (line < 0 || line >= static_cast<int64_t>(y.input)) continue;
                    kernels::add_runs(from, x.output / length, length, first, x.stride, x.input, out + line * x.input);
                  }
                }
              }
            });
          }};
}

}  // namespace lanewise

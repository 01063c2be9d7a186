#include "backends/simd/f32/choose_algorithm.h"
#include "backends/simd/parallel.h"
#include "backends/simd/window_axes.h"
#include "kernels/f32/depthwise.h"
#include "ops/standard/ops.h"

namespace lanewise {
namespace {

size_t last_or_one(std::span<const int64_t> values) { return values.empty() ? 1 : static_cast<size_t>(values.back()); }

class DepthwiseConvolution final : public GemmAlgorithm {
 public:
  DepthwiseConvolution(const Weights& given, kernels::DepthwiseFunction sliding)
      : channels_(given.weights.shape[0]), taps_(given.weights.count() / channels_), sliding_(sliding) {
    packed_ = Buffer(static_cast<int64_t>(kernels::packed_depthwise_floats(channels_, taps_)) * 4);
    kernels::pack_depthwise(given.weights.as<float>(), given.bias.as<float>(), channels_, taps_, packed_.as<float>());
  }

  GemmTask plan(const OpCall& call, size_t /*tile_rows*/, int threads) const override {
    const Window window = resolve_window(call.attributes(), call.input(0).shape, kernel_of(call.input(1).shape));
    const WindowAxis y = window_axis(window, 1);
    const WindowAxis x = window_axis(window, 0);
    const size_t line_floats = x.output * channels_;
    const WorkSplit split =
        WorkSplit::of(call.input(0).shape[0] * y.output,
                      static_cast<double>(line_floats) * static_cast<double>(taps_ + 6) / 4, threads);
    const auto run = [=, this](const RunContext& context, kernels::GemmTile tile, const EpilogueRun& epilogue) {
      split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
        ChainRun rest = epilogue.rest_run();
        for (size_t line = begin; line < end; ++line) {
          const WindowAxis::Taps rows = y.taps(line % y.output);
          const size_t first_line = line / y.output * y.input + rows.position;
          run_line({.input = context.call.input(0).as<float>() + first_line * x.input * channels_,
                    .line_stride = y.dilation * x.input * channels_,
                    .input_width = rows.count > 0 ? x.input : 0,
                    .input_step = channels_,
                    .out = epilogue.out + line * line_floats,
                    .output_width = x.output,
                    .output_step = channels_,
                    .channels = channels_,
                    .stride = x.stride,
                    .dilation = x.dilation,
                    .padding = x.padding,
                    .packed = packed_.as<float>(),
                    .kernel_height = y.kernel,
                    .kernel_width = x.kernel,
                    .first_row = rows.first,
                    .row_count = std::max<size_t>(rows.count, 1),
                    .min = epilogue.min,
                    .max = epilogue.max,
                    .wide = tile.wide});
          rest.apply(line * line_floats, (line + 1) * line_floats);
        }
      });
    };
    return {.name = "depthwise_f32_sliding", .run = run, .takes_residual = false};
  }

 private:
  void run_line(const kernels::DepthwiseLine& line) const {
    if (line.dilation == 1) return sliding_(line);
    // Every dilation-th output sees only every dilation-th input, so each such comb is an undilated line.
    const auto dilation = static_cast<ptrdiff_t>(line.dilation);
    for (size_t phase = 0; phase < std::min(line.dilation, line.output_width); ++phase) {
      const ptrdiff_t origin = static_cast<ptrdiff_t>(phase) - line.padding;
      const ptrdiff_t rest = origin % dilation;
      const auto first_input = static_cast<size_t>(rest < 0 ? rest + dilation : rest);
      kernels::DepthwiseLine comb = line;
      comb.input_width = first_input < line.input_width ? ceil_div(line.input_width - first_input, line.dilation) : 0;
      if (comb.input_width > 0) comb.input += first_input * channels_;
      comb.input_step *= line.dilation;
      comb.out += phase * channels_;
      comb.output_width = ceil_div(line.output_width - phase, line.dilation);
      comb.output_step *= line.dilation;
      comb.padding = (static_cast<ptrdiff_t>(first_input) - origin) / dilation;
      sliding_(comb);
    }
  }

  size_t channels_;
  size_t taps_;
  kernels::DepthwiseFunction sliding_;
  Buffer packed_;
};

}  // namespace

GemmAlgorithmPtr make_depthwise_convolution(const Weights& weights, const Attributes& attributes) {
  const Shape& shape = weights.weights.shape;
  const size_t stride = last_or_one(attributes[attr::strides]);
  if (shape[0] < 4 || shape.rank() > 4 || (stride != 1 && last_or_one(attributes[attr::dilations]) != 1))
    return nullptr;
  const kernels::DepthwiseFunction sliding =
      kernels::sliding_depthwise(static_cast<size_t>(kernel_of(shape).back()), stride);
  return sliding ? std::make_shared<DepthwiseConvolution>(weights, sliding) : nullptr;
}

}  // namespace lanewise

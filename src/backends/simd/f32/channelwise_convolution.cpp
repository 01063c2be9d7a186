// Depthwise convolutions with any window of up to three axes, transposed or not.

#include <numeric>

#include "backends/simd/f32/choose_algorithm.h"
#include "backends/simd/parallel.h"
#include "backends/simd/window_axes.h"
#include "base/interrupt.h"
#include "kernels/copy.h"
#include "kernels/f32/channelwise.h"

namespace lanewise {
namespace {

/// A line is shared out in pieces of this many floats.
constexpr size_t kPieceFloats = 8 << 10;

/// Along one axis, which taps each output meets. Those of one output are evenly spaced in the kernel and the input.
struct TapAxis {
  WindowAxis window;
  bool is_transposed;
  size_t tap_step = 1;
  ptrdiff_t input_step = 0;

  TapAxis(const Window& whole, int from_end, bool transposed)
      : window(window_axis(whole, from_end)), is_transposed(transposed) {
    const auto shared = transposed ? std::gcd(window.stride, window.dilation) : 1;
    if (transposed) tap_step = window.stride / shared;
    input_step = static_cast<ptrdiff_t>(window.dilation / shared) * (transposed ? -1 : 1);
  }

  WindowAxis::Taps taps(size_t position) const {
    if (!is_transposed) return window.taps(position);
    WindowAxis::Taps found;
    count_steps(window.kernel);
    for (size_t tap = 0; tap < static_cast<size_t>(window.kernel); tap += found.count > 0 ? tap_step : 1) {
      const std::optional<size_t> source = transposed_source(window, position, tap);
      if (!source || found.count++ > 0) continue;
      found.first = tap;
      found.position = *source;
    }
    return found;
  }

  /// Outputs this far apart meet the same taps, away from the edges.
  size_t period() const { return is_transposed ? window.stride : 1; }
  /// How far apart those outputs' inputs are.
  size_t advance() const { return is_transposed ? 1 : window.stride; }
};

/// Outputs of a line, a period apart, that meet the same taps.
struct PixelRun {
  size_t first;
  size_t count;
  WindowAxis::Taps taps;
};

class ChannelwiseConvolution final : public GemmAlgorithm {
 public:
  ChannelwiseConvolution(const Weights& given, bool is_transposed)
      : is_transposed_(is_transposed),
        channels_(given.weights.shape[0]),
        weights_(static_cast<int64_t>(given.weights.bytes())),
        bias_(given.bias ? given.bias.owned() : Tensor::zeros(ElementType::kFloat32, {given.weights.shape[0]})) {
    const size_t taps = given.weights.count() / channels_;
    kernels::copy_grid({given.weights.as<std::byte>(), 4, static_cast<ptrdiff_t>(4 * taps), weights_.as<std::byte>(),
                        static_cast<ptrdiff_t>(4 * channels_), 4, taps, channels_, 4});
  }

  GemmTask plan(const OpCall& call, size_t /*tile_rows*/, int threads) const override {
    const Window window = (is_transposed_ ? resolve_transposed_window : resolve_window)(
        call.attributes(), call.input(0).shape, kernel_of(call.input(1).shape));
    const TapAxis z(window, 2, is_transposed_);
    const TapAxis y(window, 1, is_transposed_);
    const TapAxis x(window, 0, is_transposed_);
    const size_t width = x.window.output;
    const size_t piece = std::min(width, x.period() * round_up<size_t>(kPieceFloats / channels_ / x.period() + 1, 4));
    std::vector<std::vector<PixelRun>> pieces;
    for (size_t first = 0; first < width; first += piece)
      pieces.push_back(list_runs(x, first, std::min(first + piece, width)));
    const double taps =
        static_cast<double>(window.kernel.count()) / (is_transposed_ ? static_cast<double>(window.strides.count()) : 1);
    const WorkSplit split = WorkSplit::of(call.output().count() / channels_ / width * pieces.size(),
                                          static_cast<double>(piece * (channels_ + 3)) * (taps + 3) / 2, threads);
    const auto run = [=, this, pieces = std::move(pieces)](const RunContext& context, kernels::GemmTile /*tile*/,
                                                           const EpilogueRun& epilogue) {
      split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
        ChainRun rest = epilogue.rest_run();
        kernels::ChannelwiseRun sums{.bias = bias_.as<float>(),
                                     .channels = channels_,
                                     .input_step = x.advance() * channels_,
                                     .output_step = x.period() * channels_,
                                     .min = epilogue.min,
                                     .max = epilogue.max};
        for (size_t item = begin; item < end; ++item) {
          const size_t line = item / pieces.size();
          const size_t plane = line / y.window.output;
          const TapAxis* const axes[] = {&x, &y, &z};
          WindowAxis::Taps taps[] = {{}, y.taps(line % y.window.output), z.taps(plane % z.window.output)};
          for (const PixelRun& pixels : pieces[item % pieces.size()]) {
            taps[0] = pixels.taps;
            sums.input = context.call.input(0).as<float>();
            sums.weights = weights_.as<float>();
            size_t input_stride = channels_;
            size_t weight_stride = channels_;
            for (size_t i = 0; i < 3; ++i) {
              sums.input += taps[i].position * input_stride;
              sums.weights += taps[i].first * weight_stride;
              sums.loops[2 - i] = {static_cast<size_t>(taps[i].count),
                                   static_cast<ptrdiff_t>(axes[i]->input_step * input_stride),
                                   axes[i]->tap_step * weight_stride};
              input_stride *= axes[i]->window.input;
              weight_stride *= axes[i]->window.kernel;
            }
            if (taps[0].count == 0 || taps[1].count == 0) sums.loops[0].count = 0;
            sums.input += plane / z.window.output * input_stride;
            sums.pixels = pixels.count;
            sums.out = epilogue.out + (line * width + pixels.first) * channels_;
            kernels::sum_channelwise(sums);
          }
          const size_t first = item % pieces.size() * piece;
          rest.apply((line * width + first) * channels_, (line * width + std::min(first + piece, width)) * channels_);
        }
      });
    };
    return {.name = is_transposed_ ? "deconv_f32_depthwise" : "depthwise_f32", .run = run, .takes_residual = false};
  }

 private:
  static std::vector<PixelRun> list_runs(const TapAxis& x, size_t begin, size_t end) {
    std::vector<PixelRun> runs;
    for (size_t first = begin; first < std::min(begin + x.period(), end); ++first) {
      for (size_t position = first; position < end; position += x.period()) {
        const WindowAxis::Taps taps = x.taps(position);
        if (position > first && runs.back().taps.first == taps.first && runs.back().taps.count == taps.count) {
          ++runs.back().count;
        } else {
          runs.push_back({position, 1, taps});
        }
      }
    }
    return runs;
  }

  bool is_transposed_;
  size_t channels_;
  /// [taps, channels].
  Buffer weights_;
  Tensor bias_;
};

}  // namespace

GemmAlgorithmPtr make_channelwise_convolution(const Weights& weights, bool is_transposed) {
  return std::make_shared<ChannelwiseConvolution>(weights, is_transposed);
}

}  // namespace lanewise

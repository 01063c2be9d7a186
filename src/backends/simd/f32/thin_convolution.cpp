// Convolutions with too few channels to fill a vector, which are vectorised along the row instead. A patch of the input
// is first spread into padded rows, one for each channel and for each phase of the stride.

#include "backends/simd/f32/choose_algorithm.h"
#include "backends/simd/f32/gemm_blocks.h"
#include "backends/simd/parallel.h"
#include "backends/simd/window_axes.h"
#include "kernels/copy.h"
#include "kernels/f32/channelwise.h"

namespace lanewise {
namespace {

constexpr size_t kPatchWidth = 512;
constexpr size_t kPatchHeight = 16;

class ThinTask {
 public:
  ThinTask(const Weights& given, const OpCall& call, int threads)
      : bias_(given.bias.as<float>()), channels_(call.input(0).shape.back()), outputs_(given.weights.shape[0]) {
    const Window window = resolve_window(call.attributes(), call.input(0).shape, kernel_of(given.weights.shape));
    y_ = window_axis(window, 1);
    x_ = window_axis(window, 0);
    height_ = std::min<size_t>(y_.output, kPatchHeight);
    width_ = std::min<size_t>(x_.output, kPatchWidth);
    row_floats_ = round_up(width_, kernels::kRowStep) + static_cast<size_t>(x_.span(1) / x_.stride);
    line_floats_ = channels_ * x_.stride * row_floats_;
    patch_floats_ =
        checked_byte_size(ElementType::kFloat32, {y_.span(height_), static_cast<int64_t>(line_floats_)}) / 4;
    thread_bytes_ = scratch_bytes_for(static_cast<int64_t>(patch_floats_) + int64_t{kPatchWidth});

    const auto depth = static_cast<size_t>(given.weights.shape.back());
    taps_each_ = given.weights.count() / outputs_;
    for (size_t i = 0; i < given.weights.count(); ++i) {
      const size_t channel = i / taps_each_ / (outputs_ * depth / channels_) * depth + i % depth;
      const size_t tap = i % taps_each_ / depth;
      const size_t across = tap % x_.kernel * x_.dilation;
      taps_.push_back({tap / x_.kernel * y_.dilation * line_floats_ +
                           (channel * x_.stride + across % x_.stride) * row_floats_ + across / x_.stride,
                       given.weights.as<float>()[i]});
    }
    bands_ = ceil_div<size_t>(y_.output, height_);
    pieces_ = ceil_div<size_t>(x_.output, width_);
    split_ = WorkSplit::of(call.input(0).shape[0] * bands_ * pieces_,
                           static_cast<double>(height_ * width_) * static_cast<double>(taps_.size() + 16) / 2, threads);
  }

  int64_t scratch_bytes() const { return thread_bytes_ * split_.threads; }

  void operator()(const RunContext& context, kernels::GemmTile /*tile*/, const EpilogueRun& epilogue) const {
    split_.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
      auto* patch = reinterpret_cast<float*>(context.scratch + thread_bytes_ * thread.index);
      float* sums = patch + patch_floats_;
      ChainRun rest = epilogue.rest_run();
      for (size_t item = begin; item < end; ++item) {
        const size_t image = item / pieces_ / bands_;
        const size_t top = item / pieces_ % bands_ * height_;
        const size_t left = item % pieces_ * width_;
        const size_t height = std::min(height_, y_.output - top);
        const size_t width = std::min(width_, x_.output - left);
        spread(context.call.input(0).as<float>() + image * y_.input * x_.input * channels_, top, height, left, patch);
        for (size_t line = 0; line < height; ++line) {
          const size_t first = ((image * y_.output + top + line) * x_.output + left) * outputs_;
          for (size_t output = 0; output < outputs_; ++output) {
            kernels::weigh_rows(patch + line * y_.stride * line_floats_, &taps_[output * taps_each_], taps_each_,
                                bias_ ? bias_[output] : 0, epilogue.min, epilogue.max, width, sums);
            copy_floats(sums, 1, epilogue.out + first + output, outputs_, width);
          }
          rest.apply(first, first + width * outputs_);
        }
      }
    });
  }

 private:
  static void copy_floats(const float* from, size_t from_step, float* to, size_t to_step, size_t count) {
    if (from_step == 1 && to_step == 1) return kernels::copy_bytes(from, to, 4 * count);
    kernels::copy_grid({reinterpret_cast<const std::byte*>(from), 0, static_cast<ptrdiff_t>(4 * from_step),
                        reinterpret_cast<std::byte*>(to), 0, static_cast<ptrdiff_t>(4 * to_step), 1, count, 4});
  }

  void spread(const float* image, size_t top, size_t height, size_t left, float* patch) const {
    const auto stride = static_cast<int64_t>(x_.stride);
    kernels::zero_bytes(patch, static_cast<size_t>(y_.span(height)) * line_floats_ * sizeof(float));
    for (int64_t y = y_.origin(top); y < y_.origin(top) + y_.span(height); ++y, patch += line_floats_) {
      if (y < 0 || y >= static_cast<int64_t>(y_.input)) continue;
      for (size_t row = 0; row < channels_ * x_.stride; ++row) {
        const int64_t start = x_.origin(left) + static_cast<int64_t>(row % x_.stride);
        const auto count_before = [&](int64_t x) {
          return std::min(ceil_div(std::max<int64_t>(x - start, 0), stride), static_cast<int64_t>(row_floats_));
        };
        const int64_t skipped = count_before(0);
        const int64_t count = count_before(static_cast<int64_t>(x_.input)) - skipped;
        if (count == 0) continue;
        copy_floats(image + (y * x_.input + start + skipped * stride) * channels_ + row / x_.stride,
                    x_.stride * channels_, patch + row * row_floats_ + skipped, 1, static_cast<size_t>(count));
      }
    }
  }

  const float* bias_;
  size_t channels_;
  size_t outputs_;
  WindowAxis y_;
  WindowAxis x_;
  /// The outputs of a patch, and the patches down and across an image.
  size_t height_ = 0;
  size_t width_ = 0;
  size_t bands_ = 0;
  size_t pieces_ = 0;
  size_t row_floats_ = 0;
  size_t line_floats_ = 0;
  size_t patch_floats_ = 0;
  /// By output channel.
  std::vector<kernels::RowTap> taps_;
  size_t taps_each_ = 0;
  WorkSplit split_;
  int64_t thread_bytes_ = 0;
};

class ThinConvolution final : public GemmAlgorithm {
 public:
  explicit ThinConvolution(Weights given) : given_(std::move(given)) {}

  GemmTask plan(const OpCall& call, size_t /*tile_rows*/, int threads) const override {
    ThinTask task(given_, call, threads);
    const int64_t scratch_bytes = task.scratch_bytes();
    return {"conv_f32_thin", std::move(task), scratch_bytes, false};
  }

 private:
  Weights given_;
};

}  // namespace

GemmAlgorithmPtr make_thin_convolution(const Weights& weights) { return std::make_shared<ThinConvolution>(weights); }

}  // namespace lanewise

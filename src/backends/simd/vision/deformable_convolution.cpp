// The displaced windows of a block of pixels are sampled into rows, which are then multiplied as any others are.

#include <algorithm>
#include <cmath>

#include "backends/simd/f32/gemm_blocks.h"
#include "backends/simd/parallel.h"
#include "backends/simd/vision/compilers.h"
#include "backends/simd/window_axes.h"
#include "kernels/f32/sampling.h"
#include "ops/vision/ops.h"

namespace lanewise {
namespace {

enum Input : uint8_t { kImage, kWeights, kOffsets, kBias, kMask };
constexpr size_t kBlockPixels = 60;

/// The lines on both sides of `point` that are within the image, and how many there are.
size_t list_taps(float point, size_t size, size_t stride, float factor, kernels::LineTap* taps) {
  if (!(point >= -1 && point < static_cast<float>(size))) return 0;
  const float first = std::floor(point);
  const auto line = static_cast<size_t>(static_cast<int32_t>(first));
  size_t count = 0;
  if (line < size) taps[count++] = {line * stride, (1 - (point - first)) * factor};
  if (line + 1 < size) taps[count++] = {(line + 1) * stride, (point - first) * factor};
  return count;
}

class DeformedTask {
 public:
  DeformedTask(const OpCall& call, const TileChoice& tile, int threads)
      : tile_(tile),
        channels_(call.input(kImage).shape.back()),
        groups_(call.attributes()[attr::group]),
        offset_groups_(call.attributes()[attr::offset_group]),
        depth_(call.input(kWeights).shape.count(1, 4)),
        columns_(call.output().shape.back() / groups_) {
    const Window window =
        resolve_window(call.attributes(), call.input(kImage).shape, kernel_of(call.input(kWeights).shape));
    y_ = window_axis(window, 1);
    x_ = window_axis(window, 0);
    const size_t pixels = call.output().count() / groups_ / columns_;
    split_ = WorkSplit::of(pixels, static_cast<double>(groups_ * depth_) * static_cast<double>(columns_ + 16) / 4,
                           threads, kBlockPixels);
    packed_bytes_ = scratch_bytes_for(checked_mul(
        static_cast<int64_t>(groups_), (static_cast<int64_t>(depth_) + 1) * static_cast<int64_t>(columns_ + 3)));
    thread_bytes_ =
        scratch_bytes_for(checked_mul(static_cast<int64_t>(groups_) * static_cast<int64_t>(depth_), kBlockPixels));
  }

  int64_t scratch_bytes() const { return packed_bytes_ + thread_bytes_ * split_.threads; }

  void operator()(const RunContext& context) const {
    const OpCall& call = context.call;
    auto* packed = reinterpret_cast<float*>(context.scratch);
    const size_t packed_each = kernels::packed_floats(depth_, columns_);
    for (size_t group = 0; group < groups_; ++group) {
      kernels::pack_matrix({call.input(kWeights).as<float>() + group * columns_ * depth_, depth_, columns_, 1, depth_},
                           call.optional(kBias) ? call.input(kBias).as<float>() + group * columns_ : nullptr,
                           packed + group * packed_each);
    }
    split_.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
      auto* rows = reinterpret_cast<float*>(context.scratch + packed_bytes_ + thread_bytes_ * thread.index);
      for (; begin < end; begin += kBlockPixels) {
        const size_t count = std::min(kBlockPixels, end - begin);
        for (size_t i = 0; i < count; ++i) sample_window(call, begin + i, rows + i * groups_ * depth_);
        for (size_t group = 0; group < groups_; ++group) {
          kernels::gemm(tile_.now(), {.a = rows + group * depth_,
                                      .a_stride = groups_ * depth_,
                                      .rows = count,
                                      .depth = depth_,
                                      .packed = packed + group * packed_each,
                                      .last_column = columns_,
                                      .out = call.output().as<float>() + (begin * groups_ + group) * columns_,
                                      .out_stride = groups_ * columns_});
        }
      }
    });
  }

 private:
  /// Writes [groups, taps, channels / groups].
  void sample_window(const OpCall& call, size_t pixel, float* row) const {
    const size_t taps = y_.kernel * x_.kernel;
    const size_t line_floats = x_.input * channels_;
    const size_t line = pixel / x_.output;
    const float* image = call.input(kImage).as<float>() + line / y_.output * y_.input * line_floats;
    const float* offsets = call.input(kOffsets).as<float>() + pixel * offset_groups_ * taps * 2;
    const float* mask = call.optional(kMask) ? call.input(kMask).as<float>() + pixel * offset_groups_ * taps : nullptr;
    const size_t group_channels = channels_ / groups_;
    const size_t shifted_channels = channels_ / offset_groups_;
    const int64_t top = y_.origin(line % y_.output);
    const int64_t left = x_.origin(pixel % x_.output);
    for (size_t first = 0, count = 0; first < channels_; first += count) {
      // These channels share both a group of weights and one of offsets.
      count = std::min(group_channels - first % group_channels, shifted_channels - first % shifted_channels);
      size_t point = first / shifted_channels * taps;
      float* out = row + first / group_channels * depth_ + first % group_channels;
      for (size_t y = 0; y < static_cast<size_t>(y_.kernel); ++y) {
        for (size_t x = 0; x < static_cast<size_t>(x_.kernel); ++x, ++point, out += group_channels) {
          const float factor = mask ? mask[point] : 1;
          kernels::LineTap rows[2];
          kernels::LineTap columns[2];
          const size_t row_count =
              list_taps(static_cast<float>(top + static_cast<int64_t>(y * y_.dilation)) + offsets[2 * point], y_.input,
                        line_floats, factor, rows);
          const size_t column_count =
              list_taps(static_cast<float>(left + static_cast<int64_t>(x * x_.dilation)) + offsets[2 * point + 1],
                        x_.input, channels_, 1, columns);
          kernels::blend_pixels(image + first, rows, row_count, columns, column_count, count, out);
          // Outside the image the mask still multiplies a zero.
          if (!std::isfinite(factor) && row_count * column_count == 0) std::fill_n(out, count, NAN);
        }
      }
    }
  }

  const TileChoice& tile_;
  size_t channels_;
  size_t groups_;
  size_t offset_groups_;
  /// Of one group.
  size_t depth_;
  size_t columns_;
  WindowAxis y_;
  WindowAxis x_;
  WorkSplit split_;
  int64_t packed_bytes_ = 0;
  int64_t thread_bytes_ = 0;
};

class DeformableConvolution final : public Kernel {
 public:
  explicit DeformableConvolution(const TileChoice& tile) : tile_(tile) {}

  Task plan(const OpCall& call, int threads) const override {
    const DeformedTask task(call, tile_, threads);
    return {"conv_f32_deformable", task, task.scratch_bytes()};
  }

 private:
  TileChoice tile_;
};

}  // namespace

KernelPtr compile_deformable_convolution(const KernelRequest& request) {
  return std::make_unique<DeformableConvolution>(request.settings.tile);
}

}  // namespace lanewise

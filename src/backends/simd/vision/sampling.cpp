// GridSample and RoiAlign.

#include "kernels/f32/sampling.h"

#include <algorithm>
#include <cmath>

#include "backends/simd/parallel.h"
#include "backends/simd/vision/compilers.h"
#include "base/checked.h"
#include "base/interrupt.h"
#include "ops/shape_rules.h"
#include "ops/vision/ops.h"
#include "ops/vision/sampling.h"

namespace lanewise {
namespace {

constexpr size_t kMostTaps = size_t{2} * RegionAxis::kMaxSamples;

/// The lines that one bin averages, and how many there are. Samples that share a line share its tap.
size_t list_taps(const RegionAxis& axis, int64_t bin, int64_t size, size_t stride, kernels::LineTap* taps) {
  size_t count = 0;
  count_steps(axis.samples);
  for (int sample = 0; sample < axis.samples && size > 0; ++sample) {
    const float point = axis.point(bin, sample);
    if (!RegionAxis::is_near(point, size)) continue;
    const float inside = std::clamp(point, 0.0F, static_cast<float>(size - 1));
    const float first = std::floor(inside);
    for (const float line : {first, first + 1}) {
      const kernels::LineTap tap{std::min(static_cast<size_t>(line), static_cast<size_t>(size - 1)) * stride,
                                 (1 - std::fabs(line - inside)) / static_cast<float>(axis.samples)};
      // A weight of 0 stays apart, since it makes a NaN of an infinity.
      const auto joins = [&](const kernels::LineTap& other) {
        return other.offset == tap.offset && (other.weight == 0) == (tap.weight == 0);
      };
      kernels::LineTap* same = std::find_if(taps + count - std::min<size_t>(count, 2), taps + count, joins);
      *same = same == taps + count ? (++count, tap) : kernels::LineTap{tap.offset, same->weight + tap.weight};
    }
  }
  return count;
}

class RoiAlignKernel final : public Kernel {
 public:
  Task plan(const OpCall& call, int threads) const override {
    const Shape& output = call.output().shape;
    const WorkSplit split =
        WorkSplit::of(output[0] * output[1], static_cast<double>(output[2] * (output[3] * 8 + 200)), threads);
    return {"roi_align_f32", [split](const RunContext& context) { run(context, split); },
            split.threads * static_cast<int64_t>(2 * kMostTaps * sizeof(kernels::LineTap))};
  }

 private:
  struct Region {
    RegionAxis rows;
    RegionAxis columns;
    size_t image;

    Region(const OpCall& call, size_t index)
        : rows(RegionAxis::of(call.attributes(), call.input(1).as<float>() + 4 * index + 1, call.output().shape[1])),
          columns(RegionAxis::of(call.attributes(), call.input(1).as<float>() + 4 * index, call.output().shape[2])),
          image(resolve_index(call.input(2).int_at(index), call.input(0).shape[0])) {}
  };

  static void run(const RunContext& context, const WorkSplit& split) {
    const OpCall& call = context.call;
    const Shape& input = call.input(0).shape;
    const auto height = static_cast<size_t>(call.output().shape[1]);
    const auto width = static_cast<size_t>(call.output().shape[2]);
    const auto channels = static_cast<size_t>(input[3]);
    const size_t line_floats = input[2] * channels;
    // The first region that is wrong is reported here, whichever thread would meet it.
    for (size_t index = 0; index < call.input(2).count(); ++index) static_cast<void>(Region(call, index));
    split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
      kernels::LineTap* rows = reinterpret_cast<kernels::LineTap*>(context.scratch) + 2 * kMostTaps * thread.index;
      kernels::LineTap* columns = rows + kMostTaps;
      for (size_t line = begin; line < end; ++line) {
        const Region region(call, line / height);
        const float* image = call.input(0).as<float>() + region.image * input[1] * line_floats;
        const size_t row_count =
            list_taps(region.rows, static_cast<int64_t>(line % height), input[1], line_floats, rows);
        for (size_t x = 0; x < width; ++x) {
          const size_t column_count = list_taps(region.columns, static_cast<int64_t>(x), input[2], channels, columns);
          kernels::blend_pixels(image, rows, row_count, columns, column_count, channels,
                                call.output().as<float>() + (line * width + x) * channels);
        }
      }
    });
  }
};

}  // namespace

KernelPtr compile_roi_align(const KernelRequest& /*request*/) { return std::make_unique<RoiAlignKernel>(); }

Task plan_grid_sample(const OpCall& call, int threads) {
  const Shape& input = call.input(0).shape;
  const Attributes& attributes = call.attributes();
  if (input.rank() > 5) return {};
  kernels::GridRule rule{.axes = static_cast<size_t>(input.rank() - 2),
                         .reach = size_t{1} << static_cast<int>(attributes[attr::grid_filter]),
                         .border = static_cast<kernels::GridRule::Border>(attributes[attr::padding_mode]),
                         .align_corners = attributes[attr::align_corners]};
  std::copy(input.begin() + 2, input.end(), rule.sizes);
  const auto points = static_cast<size_t>(call.output().shape.count(2, input.rank()));
  const auto channels = static_cast<size_t>(input[1]);
  const auto image_floats = static_cast<size_t>(input.count(1, input.rank()));
  const double taps = std::pow(rule.reach, rule.axes);
  const WorkSplit split = WorkSplit::of(input[0] * points, 4 * taps * static_cast<double>(channels + 2), threads, 16);
  return {"grid_sample_f32", [=](const RunContext& context) {
            split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
              for (size_t count = 0; begin < end; begin += count) {
                const size_t image = begin / points;
                count = std::min(points - begin % points, end - begin);
                kernels::sample_planes(rule, context.call.input(1).as<float>() + begin * rule.axes, count,
                                       context.call.input(0).as<float>() + image * image_floats, channels,
                                       context.call.output().as<float>() + image * channels * points + begin % points,
                                       points);
              }
            });
          }};
}

}  // namespace lanewise

#include "ops/vision/resize.h"

#include <algorithm>

#include "backends/simd/f32/compilers.h"
#include "backends/simd/parallel.h"
#include "backends/simd/stateless_kernel.h"
#include "base/checked.h"
#include "kernels/copy.h"
#include "kernels/f32/resize.h"
#include "ops/vision/ops.h"

namespace lanewise {
namespace {

/// A Resize that changes at most two neighbouring axes, seen as images of [height, width, item].
struct ImageResize {
  AxisSampling y;
  AxisSampling x;
  size_t images = 1;
  size_t input_height = 1;
  size_t output_height = 1;
  size_t input_width = 1;
  size_t output_width = 1;
  size_t item = 1;

  static std::optional<ImageResize> of(const OpCall& call);
};

bool is_identity(const AxisSampling& sampling, int64_t input_size) {
  if (sampling.taps != 1 || std::ssize(sampling.indices) != input_size) return false;
  for (size_t i = 0; i < sampling.indices.size(); ++i) {
    if (sampling.indices[i] != static_cast<int32_t>(i)) return false;
  }
  return true;
}

std::optional<ImageResize> ImageResize::of(const OpCall& call) {
  const Shape& input = call.input(0).shape;
  const Shape& output = call.output().shape;
  ImageResize resize{.y = {1, {0}, {1}}};
  int x_axis = -1;
  for (int axis = input.rank() - 1; axis >= 0; --axis) {
    AxisSampling sampling = resize_sampling(call, axis);
    if (!sampling.outside.empty()) return std::nullopt;
    if (is_identity(sampling, input[axis])) {
      (x_axis < 0 ? resize.item : resize.images) *= static_cast<size_t>(input[axis]);
      continue;
    }
    if (x_axis >= 0 && axis != x_axis - 1) return std::nullopt;
    const bool is_x = x_axis < 0;
    if (is_x) x_axis = axis;
    (is_x ? resize.x : resize.y) = std::move(sampling);
    (is_x ? resize.input_width : resize.input_height) = static_cast<size_t>(input[axis]);
    (is_x ? resize.output_width : resize.output_height) = static_cast<size_t>(output[axis]);
  }
  if (x_axis < 0) resize.x = resize.y;
  return resize;
}

Task plan_nearest(const OpCall& call, int threads) {
  std::optional<ImageResize> found = ImageResize::of(call);
  if (!found) return {};
  const size_t item_bytes = found->item * size_of(call.input(0).type);
  const size_t line_bytes = found->output_width * item_bytes;
  const WorkSplit split =
      WorkSplit::of(found->images * found->output_height, static_cast<double>(line_bytes) / 4, threads);
  return {"resize_nearest", [=, resize = *std::move(found)](const RunContext& context) {
            split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
              size_t previous = SIZE_MAX;
              for (size_t line = begin; line < end; ++line) {
                const size_t source =
                    line / resize.output_height * resize.input_height + resize.y.indices[line % resize.output_height];
                std::byte* out = context.call.output().as<std::byte>() + line * line_bytes;
                if (std::exchange(previous, source) == source) {
                  kernels::copy_bytes(out - line_bytes, out, line_bytes);
                } else {
                  kernels::gather_items(
                      context.call.input(0).as<std::byte>() + source * resize.input_width * item_bytes,
                      resize.x.indices.data(), resize.output_width, item_bytes, out);
                }
              }
            });
          }};
}

Task plan_filtering(const OpCall& call, int threads) {
  std::optional<ImageResize> found = ImageResize::of(call);
  if (!found) return {};
  const size_t input_line = found->input_width * found->item;
  const size_t output_line = found->output_width * found->item;
  const WorkSplit split =
      WorkSplit::of(found->images * found->output_height, 2.0 * static_cast<double>(input_line + output_line), threads);
  const auto thread_bytes =
      round_up<int64_t>(static_cast<int64_t>(input_line) * int64_t{sizeof(float)}, Buffer::kAlignment);
  const auto run = [=, resize = *std::move(found)](const RunContext& context) {
    split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
      auto* blended = reinterpret_cast<float*>(context.scratch + thread_bytes * thread.index);
      for (size_t line = begin; line < end; ++line) {
        const float* image =
            context.call.input(0).as<float>() + line / resize.output_height * resize.input_height * input_line;
        const size_t tap = line % resize.output_height * resize.y.taps;
        kernels::blend_items(image, &resize.y.indices[tap], &resize.y.weights[tap], resize.y.taps, 1, input_line,
                             blended);
        kernels::blend_items(blended, resize.x.indices.data(), resize.x.weights.data(), resize.x.taps,
                             resize.output_width, resize.item, context.call.output().as<float>() + line * output_line);
      }
    });
  };
  return {"resize_f32", run, thread_bytes * split.threads};
}

}  // namespace

KernelPtr compile_resize(const KernelRequest& request) {
  if (request.attributes()[attr::resize_filter] == ResizeFilter::kNearest) return make_stateless_kernel(plan_nearest);
  return request.input(0).type == ElementType::kFloat32 ? make_stateless_kernel(plan_filtering) : nullptr;
}

}  // namespace lanewise

#include "ops/vision/resize.h"

#include <algorithm>

#include "backends/simd/f32/compilers.h"
#include "backends/simd/f32/gemm_blocks.h"
#include "backends/simd/int8/stored_bytes.h"
#include "backends/simd/parallel.h"
#include "backends/simd/stateless_kernel.h"
#include "base/checked.h"
#include "kernels/copy.h"
#include "kernels/f32/resize.h"
#include "ops/vision/ops.h"

namespace lanewise {
namespace {

/// A part of a Resize that changes at most two neighbouring axes, seen as images of [height, width, item].
struct ImageResize {
  AxisSampling y;
  AxisSampling x;
  size_t images = 1;
  size_t input_height = 1;
  size_t output_height = 1;
  size_t input_width = 1;
  size_t output_width = 1;
  size_t item = 1;

  size_t output_count() const { return images * output_height * output_width * item; }
};

bool is_identity(const AxisSampling& sampling, int64_t input_size) {
  if (sampling.taps != 1 || std::ssize(sampling.indices) != input_size) return false;
  for (size_t i = 0; i < sampling.indices.size(); ++i) {
    if (sampling.indices[i] != static_cast<int32_t>(i)) return false;
  }
  return true;
}

/// One after another they do the whole Resize, innermost axes first. None if it extrapolates.
std::vector<ImageResize> list_stages(const OpCall& call) {
  const Shape& input = call.input(0).shape;
  const Shape& output = call.output().shape;
  const AxisSampling unchanged{1, {0}, {1}};
  std::vector<ImageResize> stages;
  int x_axis = -1;
  for (int axis = input.rank() - 1; axis >= 0; --axis) {
    AxisSampling sampling = resize_sampling(call, axis);
    if (!sampling.outside.empty()) return {};
    if (is_identity(sampling, input[axis])) continue;
    const bool is_x = axis != x_axis - 1;
    if (is_x) {
      x_axis = axis;
      stages.push_back({.y = unchanged, .item = static_cast<size_t>(output.count(axis + 1, output.rank()))});
    }
    ImageResize& stage = stages.back();
    stage.images = static_cast<size_t>(input.count(0, axis));
    (is_x ? stage.x : stage.y) = std::move(sampling);
    (is_x ? stage.input_width : stage.input_height) = static_cast<size_t>(input[axis]);
    (is_x ? stage.output_width : stage.output_height) = static_cast<size_t>(output[axis]);
  }
  if (stages.empty()) stages.push_back({.y = unchanged, .x = unchanged, .item = call.output().count()});
  return stages;
}

Task plan_nearest(ImageResize resize, ElementType type, int threads) {
  const size_t item_bytes = resize.item * size_of(type);
  const size_t line_bytes = resize.output_width * item_bytes;
  const WorkSplit split =
      WorkSplit::of(resize.images * resize.output_height, static_cast<double>(line_bytes) / 4, threads);
  return {"resize_nearest", [=, resize = std::move(resize)](const RunContext& context) {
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

/// Filters floats or bytes. It takes the axes in the reference kernel's order, so that bytes round alike.
class FilteringTask {
 public:
  FilteringTask(ImageResize resize, ElementType type, int threads)
      : resize_(std::move(resize)),
        type_(type),
        input_line_(resize_.input_width * resize_.item),
        output_line_(resize_.output_width * resize_.item) {
    const bool shrinks_down = resize_.output_height < resize_.input_height;
    const bool is_float32 = type == ElementType::kFloat32;
    // Floats are free to leave the costlier pass, along the line, for the fewer lines.
    goes_across_first_ = !shrinks_down || (!is_float32 && resize_.output_width < resize_.input_width);
    kept_lines_ = is_float32 && !goes_across_first_ ? 0 : std::min<size_t>(resize_.y.taps, resize_.input_height);
    kept_floats_ = goes_across_first_ ? output_line_ : input_line_;
    split_ =
        WorkSplit::of(resize_.images * resize_.output_height,
                      static_cast<double>(input_line_ + output_line_) * (resize_.x.taps + resize_.y.taps) / 2, threads);
    thread_bytes_ =
        scratch_bytes_for(static_cast<int64_t>(kept_lines_) * (static_cast<int64_t>(kept_floats_) + 1) +
                          static_cast<int64_t>(input_line_) + static_cast<int64_t>(output_line_) + resize_.y.taps);
  }

  int64_t scratch_bytes() const { return thread_bytes_ * split_.threads; }

  void operator()(const RunContext& context) const {
    split_.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
      // The input lines that one output line needs are kept for the next, each in the slot that its number gives.
      auto* kept = reinterpret_cast<float*>(context.scratch + thread_bytes_ * thread.index);
      float* spare = kept + kept_lines_ * kept_floats_;
      float* reals = spare + input_line_;
      auto* slots = reinterpret_cast<int32_t*>(reals + output_line_);
      const std::span<int32_t> held(slots + resize_.y.taps, kept_lines_);
      std::ranges::fill(held, -1);
      for (size_t line = begin; line < end; ++line) {
        const size_t tap = line % resize_.output_height * resize_.y.taps;
        for (int t = 0; t < resize_.y.taps; ++t) {
          const auto source = slots[t] =
              static_cast<int32_t>(line / resize_.output_height * resize_.input_height) + resize_.y.indices[tap + t];
          if (kept_lines_ == 0) continue;
          slots[t] %= static_cast<int32_t>(kept_lines_);
          if (std::exchange(held[slots[t]], source) == source) continue;
          float* slot = kept + slots[t] * kept_floats_;
          const float* input = read_line(context.call.input(0), source, goes_across_first_ ? spare : slot);
          if (goes_across_first_) blend_across(input, slot);
        }
        float* out = type_ == ElementType::kFloat32 ? context.call.output().as<float>() + line * output_line_ : reals;
        kernels::blend_items(kept_lines_ > 0 ? kept : context.call.input(0).as<float>(), slots, &resize_.y.weights[tap],
                             resize_.y.taps, 1, kept_floats_, goes_across_first_ ? out : spare);
        if (!goes_across_first_) blend_across(spare, out);
        if (out != reals) continue;
        kernels::int8::quantize({.output = simd_int8::byte_output({.type = type_, .range = StoredRange::of(type_)})},
                                reals, output_line_, context.call.output().as<uint8_t>() + line * output_line_);
      }
    });
  }

 private:
  const float* read_line(const Tensor& input, size_t line, float* room) const {
    if (type_ == ElementType::kFloat32) return input.as<float>() + line * input_line_;
    kernels::int8::dequantize(simd_int8::byte_input(type_, 0), 1, input.as<uint8_t>() + line * input_line_, input_line_,
                              room);
    return room;
  }

  void blend_across(const float* line, float* out) const {
    const AxisSampling& x = resize_.x;
    kernels::blend_items(line, x.indices.data(), x.weights.data(), x.taps, resize_.output_width, resize_.item, out);
  }

  ImageResize resize_;
  ElementType type_;
  size_t input_line_;
  size_t output_line_;
  bool goes_across_first_ = false;
  size_t kept_lines_ = 0;
  size_t kept_floats_ = 0;
  WorkSplit split_;
  int64_t thread_bytes_ = 0;
};

Task plan_filtering(ImageResize resize, ElementType type, int threads) {
  FilteringTask task(std::move(resize), type, threads);
  const int64_t scratch_bytes = task.scratch_bytes();
  return {type == ElementType::kFloat32 ? "resize_f32" : "resize_bytes", std::move(task), scratch_bytes};
}

Task plan_resize(const OpCall& call, int threads) {
  const bool filters = call.attributes()[attr::resize_filter] != ResizeFilter::kNearest;
  const auto plan_stage = filters ? plan_filtering : plan_nearest;
  const ElementType type = call.input(0).type;
  std::vector<ImageResize> stages = list_stages(call);
  if (stages.size() == 1) return plan_stage(std::move(stages[0]), type, threads);
  // Bytes would be rounded twice.
  if (stages.size() != 2 || (filters && type != ElementType::kFloat32)) return {};
  // A stage that enlarges before one that shrinks could need far more memory than the operands do.
  if (static_cast<double>(stages[0].images) *
          static_cast<double>(stages[0].output_height * stages[0].output_width * stages[0].item) >
      static_cast<double>(std::max(call.input(0).count(), call.output().count()))) {
    return {};
  }
  const auto between_bytes =
      round_up<int64_t>(checked_byte_size(type, {static_cast<int64_t>(stages[0].output_count())}), Buffer::kAlignment);
  const Task first = plan_stage(std::move(stages[0]), type, threads);
  const Task second = plan_stage(std::move(stages[1]), type, threads);
  const auto run = [=](const RunContext& context) {
    Tensor between{type, {}, context.scratch};
    Tensor* const operand = &between;
    const OpCall& whole = context.call;
    first.run({{whole.node, whole.inputs, {&operand, 1}}, context.scratch + between_bytes, context.threads});
    second.run({{whole.node, {&operand, 1}, whole.outputs}, context.scratch + between_bytes, context.threads});
  };
  return {first.name, run, between_bytes + std::max(first.scratch_bytes, second.scratch_bytes)};
}

}  // namespace

KernelPtr compile_resize(const KernelRequest& request) {
  const ElementType type = request.input(0).type;
  const bool is_covered = request.attributes()[attr::resize_filter] == ResizeFilter::kNearest ||
                          type == ElementType::kFloat32 || simd_int8::is_byte(type);
  return is_covered ? make_stateless_kernel(plan_resize) : nullptr;
}

}  // namespace lanewise

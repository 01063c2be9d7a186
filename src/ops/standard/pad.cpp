#include "ops/standard/pad.h"

#include <algorithm>
#include <cstring>

#include "ops/shape_rules.h"
#include "ops/standard/ops.h"
#include "ops/strided.h"

namespace lanewise {
namespace {

void sketch_pad(const Sketch& sketch) {
  expect_type_of_first(sketch, {2});
  if (!try_sketch_by_infer(sketch)) sketch_changed_axes(sketch, 3, -1);
}

/// Some exporters give an empty tensor for a value that they leave out.
const Tensor* fill_value(const OpCall& call) {
  const Tensor* value = call.optional(2);
  return value && dim_product(value->shape) != 0 ? value : nullptr;
}

void infer_pad(const OpCall& call) {
  expect_count(fill_value(call), 1, "the value to pad with");
  call.output().shape = resolve_pad(call).output;
}

void evaluate_pad(const OpCall& call) {
  const PadAmounts pad = resolve_pad(call);
  const Tensor& input = call.input(0);
  const Tensor& output = call.output();
  if (pad.mode == PadMode::kConstant) {
    std::memset(output.data, 0, output.bytes());
    if (const Tensor* value = fill_value(call)) fill_with(*value, output);
  }

  StridedView from{input, input.shape.strides()};
  StridedView to{output, output.shape.strides()};
  Shape box = input.shape;
  for (int axis = 0; axis < box.rank(); ++axis) {
    box[axis] += std::min<int64_t>(pad.begin[axis], 0) + std::min<int64_t>(pad.end[axis], 0);
    if (box[axis] <= 0) return;
    from.first += std::max<int64_t>(-pad.begin[axis], 0) * from.strides[axis];
    to.first += std::max<int64_t>(pad.begin[axis], 0) * to.strides[axis];
  }
  copy_strided(from, to, box);
  if (pad.mode == PadMode::kConstant) return;

  // Grows the filled box to the whole output, one axis at a time.
  for (int axis = box.rank() - 1; axis >= 0; --axis) {
    const int64_t size = box[axis];
    const int64_t before = std::max<int64_t>(pad.begin[axis], 0);
    const int64_t stride = to.strides[axis];
    box[axis] = 1;
    for (int64_t added = 0; added < output.shape[axis] - size; ++added) {
      const int64_t position = added - before + (added < before ? 0 : size);
      copy_strided({output, to.strides, to.first + padded_source(position, size, pad.mode) * stride},
                   {output, to.strides, to.first + position * stride}, box);
    }
    box[axis] = output.shape[axis];
    to.first -= before * stride;
  }
}

constexpr OpDef kOps[] = {
    {.type = ops::Pad,
     .min_inputs = 2,
     .max_inputs = 4,
     .sketch = sketch_pad,
     .infer = infer_pad,
     .evaluate = evaluate_pad,
     .value_inputs = 0b1010},
};

}  // namespace

PadAmounts resolve_pad(const OpCall& call) {
  const Shape& input = call.input(0).shape;
  const Tensor& pads = call.input(1);
  const Shape axes = call.optional(3) ? resolve_axes(list_of(call.input(3)), input.rank()) : first_axes(input.rank());
  expect_count(&pads, int64_t{2} * axes.rank(), "the list of pads");
  PadAmounts pad{call.attributes()[attr::pad_mode], Shape::filled(input.rank(), 0), Shape::filled(input.rank(), 0),
                 input};
  for (int i = 0; i < axes.rank(); ++i) {
    const auto axis = static_cast<int>(axes[i]);
    const int64_t begin = pad.begin[axis] = pads.int_at(i);
    const int64_t end = pad.end[axis] = pads.int_at(axes.rank() + i);
    bool valid = std::min(begin, end) >= -INT32_MAX && std::max(begin, end) <= INT32_MAX;
    if (valid && input[axis] != kUnknownDim) {
      pad.output[axis] += begin + end;
      const int64_t kept = input[axis] + std::min<int64_t>(begin, 0) + std::min<int64_t>(end, 0);
      valid = pad.output[axis] == 0 || (pad.output[axis] > 0 && (kept > 0 || pad.mode == PadMode::kConstant));
    }
    if (!valid) {
      fail(ErrorCode::kShapeMismatch, "axis ", axis, " of dims ", input, " cannot be padded by ", begin, " and ", end);
    }
  }
  return pad;
}

int64_t padded_source(int64_t position, int64_t size, PadMode mode) {
  if (mode == PadMode::kEdge || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
  int64_t period = size;
  if (mode != PadMode::kWrap) period = mode == PadMode::kReflect ? 2 * size - 2 : 2 * size;
  const int64_t phase = (position % period + period) % period;
  if (phase < size) return phase;
  return period - phase - (mode == PadMode::kSymmetric ? 1 : 0);
}

std::span<const OpDef> pad_ops() { return kOps; }

}  // namespace lanewise

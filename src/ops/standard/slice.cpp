#include "ops/standard/slice.h"

#include <algorithm>

#include "base/checked.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"
#include "ops/strided.h"

namespace lanewise {
namespace {

void sketch_slice(const Sketch& sketch) {
  if (!try_sketch_by_infer(sketch)) sketch_changed_axes(sketch, 3, sketched_count(sketch, 1));
}

void evaluate_slice(const OpCall& call) {
  const Slicing slicing = resolve_slice(call);
  StridedView view{call.input(0), call.input(0).shape.strides()};
  for (int axis = 0; axis < view.strides.rank(); ++axis) {
    view.first += slicing.starts[axis] * view.strides[axis];
    view.strides[axis] *= slicing.steps[axis];
  }
  copy_strided(view, call.output());
}

constexpr OpDef kOps[] = {
    {.type = ops::Slice,
     .min_inputs = 3,
     .max_inputs = 5,
     .sketch = sketch_slice,
     .infer = [](const OpCall& call) { call.output().shape = resolve_slice(call).output; },
     .evaluate = evaluate_slice,
     .value_inputs = 0b11110},
};

}  // namespace

Slicing resolve_slice(const OpCall& call) {
  const Shape& input = call.input(0).shape;
  const Shape starts = list_of(call.input(1));
  expect_count(&call.input(2), starts.rank(), "the list of ends");
  expect_count(call.optional(3), starts.rank(), "the list of axes");
  expect_count(call.optional(4), starts.rank(), "the list of steps");
  const Shape axes = resolve_axes(call.optional(3) ? list_of(call.input(3)) : first_axes(starts.rank()), input.rank());
  Slicing slicing{Shape::filled(input.rank(), 0), Shape::filled(input.rank(), 1), input};
  for (int i = 0; i < axes.rank(); ++i) {
    const auto axis = static_cast<int>(axes[i]);
    const int64_t size = input[axis];
    const int64_t step = call.optional(4) ? std::max(call.input(4).int_at(i), -INT64_MAX) : 1;
    if (step == 0) fail(ErrorCode::kInvalidValue, "the step along axis ", axis, " is 0");
    if (size <= 0) continue;
    const auto bound = [&](int64_t index, int64_t lowest) {
      return std::clamp(index < 0 ? index + size : index, lowest, step > 0 ? size : size - 1);
    };
    const int64_t start = bound(starts[i], 0);
    const int64_t end = bound(call.input(2).int_at(i), step > 0 ? 0 : -1);
    slicing.output[axis] = ceil_div(std::max<int64_t>(step > 0 ? end - start : start - end, 0), std::abs(step));
    slicing.starts[axis] = start;
    if (slicing.output[axis] > 1) slicing.steps[axis] = step;
  }
  return slicing;
}

std::span<const OpDef> slice_ops() { return kOps; }

}  // namespace lanewise

#include <algorithm>

#include "ops/shape_rules.h"
#include "ops/standard/ops.h"
#include "ops/strided.h"

namespace lanewise {
namespace {

void sketch_update(const Sketch& sketch) {
  expect_type_of_first(sketch, {1});
  sketch_like_input(sketch);
}

void infer_update(const OpCall& call) {
  const Shape& whole = call.input(0).shape;
  const Shape& part = call.input(1).shape;
  expect_rank(part, whole.rank(), "the update");
  expect_count(&call.input(2), whole.rank(), "the position");
  if (!std::ranges::equal(part, whole, std::less_equal{})) {
    fail(ErrorCode::kShapeMismatch, "an update with dims ", part, " does not fit into dims ", whole);
  }
  call.output().shape = whole;
}

/// A position from which the update would stick out is moved back.
void evaluate_update(const OpCall& call) {
  const Tensor& part = call.input(1);
  const Tensor& output = call.output();
  copy_elements(call.input(0), 0, output, 0, output.count());
  StridedView target{output, output.shape.strides()};
  for (int axis = 0; axis < output.rank(); ++axis) {
    const int64_t start = std::clamp<int64_t>(call.input(2).int_at(axis), 0, output.shape[axis] - part.shape[axis]);
    target.first += start * target.strides[axis];
  }
  if (part.count() > 0) copy_strided({part, part.shape.strides()}, target, part.shape);
}

constexpr OpDef kOps[] = {{ops::UpdateSlice, 3, 3, 1, sketch_update, infer_update, evaluate_update}};

}  // namespace

std::span<const OpDef> update_slice_ops() { return kOps; }

}  // namespace lanewise

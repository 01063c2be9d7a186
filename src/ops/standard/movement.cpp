// Operators that rearrange whole boxes of elements, of any type.

#include <algorithm>

#include "base/checked.h"
#include "base/shown_order.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"
#include "ops/standard/transpose.h"
#include "ops/strided.h"

namespace lanewise {
namespace {

void sketch_transpose(const Sketch& sketch) {
  const auto rank = std::ssize(sketch.attributes()[attr::perm]);
  sketch_with_rank(sketch, rank > 0 ? rank : -1);
}

void infer_transpose(const OpCall& call) {
  const Shape& input = call.input(0).shape;
  call.output().shape = input.permuted(resolve_permutation(call.attributes(), input.rank()));
}

void evaluate_transpose(const OpCall& call) {
  const Tensor& input = call.input(0);
  copy_strided({input, input.shape.strides().permuted(resolve_permutation(call.attributes(), input.rank()))},
               call.output());
}

void sketch_expand(const Sketch& sketch) {
  const std::optional<Shape>& input = sketch.input(0).shape;
  const int64_t count = sketched_count(sketch, 1);
  if (try_sketch_by_infer(sketch) || !input || count < 0) return;
  sketch.output().shape = broadcast(*input, Shape::filled(count, kUnknownDim));
}

void infer_expand(const OpCall& call) { call.output().shape = broadcast(call.input(0).shape, sizes_of(call.input(1))); }

void evaluate_expand(const OpCall& call) {
  copy_strided({call.input(0), broadcast_strides(call.input(0).shape, call.output().shape)}, call.output());
}

void infer_tile(const OpCall& call) {
  Shape shape = call.input(0).shape;
  expect_count(&call.input(1), shape.rank(), "the list of repeats");
  const Shape repeats = sizes_of(call.input(1));
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = dim_product(shape[axis], repeats[axis]);
  call.output().shape = shape;
}

/// Places the input once, and then, axis by axis, doubles what is there.
void evaluate_tile(const OpCall& call) {
  const Tensor& input = call.input(0);
  const Tensor& output = call.output();
  const Shape strides = output.shape.strides();
  Shape filled = input.shape;
  copy_strided({input, filled.strides()}, {output, strides}, filled);
  for (int axis = output.rank() - 1; axis >= 0; --axis) {
    while (filled[axis] < output.shape[axis]) {
      Shape box = filled;
      box[axis] = std::min(filled[axis], output.shape[axis] - filled[axis]);
      copy_strided({output, strides}, {output, strides, filled[axis] * strides[axis]}, box);
      filled[axis] += box[axis];
    }
  }
}

void sketch_concat(const Sketch& sketch) {
  int rank = -1;
  for (size_t i = 0; i < sketch.inputs.size(); ++i) {
    rank = std::max(rank, sketch.input(i).rank());
    expect_type_of_first(sketch, {static_cast<int>(i)});
  }
  sketch_with_rank(sketch, rank);
}

void infer_concat(const OpCall& call) {
  Shape shape = call.input(0).shape;
  const int axis = axis_of(call, shape, attr::axis);
  for (const Tensor* input : call.inputs.subspan(1)) {
    bool fits = input->rank() == shape.rank();
    for (int i = 0; fits && i < shape.rank(); ++i) {
      fits = i == axis || dims_agree(shape[i], input->shape[i]);
      shape[i] = i == axis ? dim_sum(shape[i], input->shape[i]) : std::max(shape[i], input->shape[i]);
    }
    if (!fits) {
      fail(ErrorCode::kShapeMismatch, "dims ", call.input(0).shape, " and ", input->shape,
           " cannot be joined along axis ", ShownOrder::axis(input->shape, axis));
    }
  }
  call.output().shape = shape;
}

/// Copies between `whole` and the `parts` that it consists of along the attribute `axis`.
void copy_parts(const OpCall& call, std::span<Tensor* const> parts, const Tensor& whole, bool into_whole) {
  const int axis = axis_of(call, whole.shape, attr::axis);
  StridedView place{whole, whole.shape.strides()};
  for (const Tensor* part : parts) {
    const StridedView dense{*part, part->shape.strides()};
    copy_strided(into_whole ? dense : place, into_whole ? place : dense, part->shape);
    place.first += part->shape[axis] * place.strides[axis];
  }
}

void sketch_split(const Sketch& sketch) {
  std::optional<Shape> shape = sketch.input(0).shape;
  if (try_sketch_by_infer(sketch) || !shape) return;
  (*shape)[resolve_axis(sketch.attributes()[attr::axis], shape->rank())] = kUnknownDim;
  for (Value* output : sketch.outputs) output->shape = shape;
}

void infer_split(const OpCall& call) {
  Shape shape = call.input(0).shape;
  const int axis = axis_of(call, shape, attr::axis);
  const int64_t whole = shape[axis];
  const Tensor* sizes = call.optional(1);
  if (sizes && sizes->count() == 0) sizes = nullptr;
  expect_count(sizes, std::ssize(call.outputs), "the list of sizes");
  int64_t total = 0;
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    if (sizes) {
      shape[axis] = sizes->int_at(i);
      if (shape[axis] < 0) fail(ErrorCode::kInvalidValue, "part ", i, " has the negative size ", shape[axis]);
    } else if (whole != kUnknownDim) {
      shape[axis] = std::min(ceil_div<int64_t>(whole, std::ssize(call.outputs)), whole - total);
    }
    total = dim_sum(total, shape[axis]);
    call.output(i).shape = shape;
  }
  if (!dims_agree(total, whole)) {
    fail(ErrorCode::kShapeMismatch, "the parts add up to ", total, ", but axis ",
         ShownOrder::axis(call.input(0).shape, axis), " of dims ", call.input(0).shape, " has ", whole);
  }
}

constexpr OpDef kOps[] = {
    {.type = ops::Transpose, .sketch = sketch_transpose, .infer = infer_transpose, .evaluate = evaluate_transpose},
    {.type = ops::Expand,
     .min_inputs = 2,
     .max_inputs = 2,
     .sketch = sketch_expand,
     .infer = infer_expand,
     .evaluate = evaluate_expand,
     .value_inputs = 0b10},
    {.type = ops::Tile,
     .min_inputs = 2,
     .max_inputs = 2,
     .sketch = [](const Sketch& sketch) { sketch_with_rank(sketch, sketch.input(0).rank()); },
     .infer = infer_tile,
     .evaluate = evaluate_tile,
     .value_inputs = 0b10},
    {.type = ops::Concat,
     .max_inputs = kAnyCount,
     .sketch = sketch_concat,
     .infer = infer_concat,
     .evaluate = [](const OpCall& call) { copy_parts(call, call.inputs, call.output(), true); }},
    {.type = ops::Split,
     .max_inputs = 2,
     .max_outputs = kAnyCount,
     .sketch = sketch_split,
     .infer = infer_split,
     .evaluate = [](const OpCall& call) { copy_parts(call, call.outputs, call.input(0), false); },
     .value_inputs = 0b10},
};

}  // namespace

Shape resolve_permutation(const Attributes& attributes, int rank) {
  Shape order(attributes[attr::perm]);
  if (order.rank() == 0) {
    order = first_axes(rank);
    std::reverse(order.begin(), order.end());
  }
  if (order.rank() != rank) {
    fail(ErrorCode::kShapeMismatch, "the permutation ", order.span(), " does not fit a tensor with ", rank,
         " dimensions");
  }
  return resolve_axes(order, rank);
}

std::span<const OpDef> movement_ops() { return kOps; }

}  // namespace lanewise

// Views, and the operators that shape arithmetic starts from.

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/checked.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"

namespace lanewise {
namespace {

void sketch_reshape(const Sketch& sketch) { sketch_with_rank(sketch, sketched_count(sketch, 1)); }

/// The product of the dimensions that are not 0.
int64_t product_without_zeros(Shape shape) {
  std::replace(shape.begin(), shape.end(), int64_t{0}, int64_t{1});
  return dim_product(shape);
}

/// The size that `have` leaves for the one axis that `placed` lacks, or nothing if none fits. Any size would fit an
/// empty result; as in TensorFlow, it is then the one that would fit if the zeros were ones.
std::optional<int64_t> remaining_size(const Shape& have, const Shape& placed) {
  const bool is_empty = dim_product(placed) == 0;
  if (is_empty && dim_product(have) > 0) return std::nullopt;
  const int64_t count = is_empty ? product_without_zeros(have) : dim_product(have);
  const int64_t divisor = product_without_zeros(placed);
  if (count == kUnknownDim) return kUnknownDim;
  return count % divisor == 0 ? std::optional(count / divisor) : std::nullopt;
}

void infer_reshape(const OpCall& call) {
  const Shape& input = call.input(0).shape;
  const Shape asked = list_of(call.input(1));
  const bool zero_copies = !call.attributes()[attr::allowzero];
  Shape shape = asked;
  // A dimension that is copied cancels out of both, so it may be unknown or 0.
  Shape have = input;
  Shape placed;
  int inferred = -1;
  bool valid = true;
  for (int axis = 0; valid && axis < shape.rank(); ++axis) {
    if (asked[axis] == 0 && zero_copies) {
      valid = axis < input.rank();
      if (valid) shape[axis] = std::exchange(have[axis], 1);
    } else if (asked[axis] >= 0) {
      placed.push_back(asked[axis]);
    } else {
      valid = asked[axis] == -1 && inferred < 0;
      inferred = axis;
    }
  }
  if (valid && inferred >= 0) {
    const std::optional<int64_t> size = remaining_size(have, placed);
    valid = size.has_value();
    shape[inferred] = size.value_or(0);
  } else if (valid && input.is_static()) {
    valid = dim_product(shape) == dim_product(input);
  }
  if (!valid) fail(ErrorCode::kShapeMismatch, "dims ", input, " cannot be reshaped to ", asked.span());
  call.output().shape = shape;
}

void infer_flatten(const OpCall& call) {
  const Shape& input = call.input(0).shape;
  const int axis =
      call.attributes()[attr::flatten_axis] == input.rank() ? input.rank() : axis_of(call, input, attr::flatten_axis);
  call.output().shape = {dim_product(input.slice(0, axis)), dim_product(input.slice(axis, input.rank()))};
}

void sketch_squeeze(const Sketch& sketch) {
  // With no axes, the rank depends on which of the unknown dimensions are 1.
  const int64_t count = sketched_count(sketch, 1);
  if (count > 0) sketch_with_rank(sketch, sketch.input(0).rank() - count);
}

void infer_squeeze(const OpCall& call) {
  const Shape& input = call.input(0).shape;
  const Shape axes = call.optional(1) ? resolve_axes(list_of(call.input(1)), input.rank()) : Shape();
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool goes = axes.rank() == 0 ? input[axis] == 1 : std::find(axes.begin(), axes.end(), axis) != axes.end();
    if (!goes) {
      shape.push_back(input[axis]);
    } else if (!dims_agree(input[axis], 1)) {
      fail(ErrorCode::kShapeMismatch, "axis ", axis, " of dims ", input, " cannot be squeezed, as its size is not 1");
    }
  }
  call.output().shape = shape;
}

void sketch_unsqueeze(const Sketch& sketch) {
  const int rank = sketch.input(0).rank();
  const int64_t count = sketched_count(sketch, 1);
  if (rank >= 0 && count >= 0) sketch_with_rank(sketch, checked_add(rank, count));
}

void infer_unsqueeze(const OpCall& call) {
  Shape shape = call.input(0).shape;
  const Shape listed = list_of(call.input(1));
  const int rank = shape.rank() + listed.rank();
  const Shape axes = resolve_axes(listed, rank);
  for (int axis = 0; axis < rank; ++axis) {
    if (std::find(axes.begin(), axes.end(), axis) != axes.end()) shape.insert(axis, 1);
  }
  call.output().shape = shape;
}

void sketch_bitcast(const Sketch& sketch) {
  const auto to = sketch.attributes()[attr::to];
  if (size_of(to) == 0 || to == ElementType::kBool || to == ElementType::kString ||
      sketch.input(0).type == ElementType::kString) {
    fail(ErrorCode::kUnsupported, "it cannot read ", sketch.input(0).type, " as ", to);
  }
  sketch.output().type = to;
  sketch_by_infer(sketch);
}

void infer_bitcast(const OpCall& call) {
  const auto from = static_cast<int64_t>(size_of(call.input(0).type));
  const auto to = static_cast<int64_t>(size_of(call.output().type));
  Shape shape = call.input(0).shape;
  if (from > to) shape.push_back(from / to);
  if (from < to) {
    if (shape.rank() == 0 || !dims_agree(dim_product(shape.back(), from), to)) {
      fail(ErrorCode::kShapeMismatch, "the last axis of dims ", shape, " does not hold one ", call.output().type);
    }
    shape.erase(shape.rank() - 1);
  }
  call.output().shape = shape;
}

void sketch_shape(const Sketch& sketch) {
  sketch.output().type = ElementType::kInt64;
  sketch_with_rank(sketch, 1);
}

Shape reported_dims(const OpCall& call) {
  const Shape& shape = call.input(0).shape;
  const int rank = shape.rank();
  const auto bound = [&](const Key<int64_t>& key) {
    const int64_t axis = call.attributes()[key];
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  return shape.slice(bound(attr::start), bound(attr::end));
}

void evaluate_shape(const OpCall& call) {
  const Shape dims = reported_dims(call);
  std::copy(dims.begin(), dims.end(), call.output().as<int64_t>());
}

void sketch_size(const Sketch& sketch) {
  sketch.output().type = ElementType::kInt64;
  sketch.output().shape = Shape();
}

void sketch_range(const Sketch& sketch) {
  expect_real(sketch);
  expect_type_of_first(sketch, {1, 2});
  sketch_with_rank(sketch, 1);
}

void infer_range(const OpCall& call) {
  const double start = real_of(&call.input(0), 0, "the start");
  const double limit = real_of(&call.input(1), 0, "the limit");
  const double delta = real_of(&call.input(2), 0, "the step");
  double count = std::ceil((limit - start) / delta);
  if (call.input(0).type == ElementType::kFloat32 && call.attributes()[attr::narrow_count]) {
    // In float32, 0.3 / 0.1 is 3; in a double it is a little more, which adds an element.
    count = std::ceil(static_cast<float>(limit - start) / static_cast<float>(delta));
  } else if (delta != 0 && !is_float(call.input(0).type)) {
    // Exact, where a double would round the ends.
    const int64_t low = call.input(delta > 0 ? 0 : 1).int_at(0);
    const int64_t high = call.input(delta > 0 ? 1 : 0).int_at(0);
    const auto step = static_cast<uint64_t>(call.input(2).int_at(0));
    const uint64_t distance = high > low ? static_cast<uint64_t>(high) - static_cast<uint64_t>(low) : 0;
    count = static_cast<double>(ceil_div(distance, delta > 0 ? step : 0 - step));
  }
  if (delta == 0 || !(count <= limits::kMaxTensorBytes)) {
    fail(ErrorCode::kInvalidValue, "the range from ", start, " to ", limit, " in steps of ", delta,
         " has no end, or is too long for a tensor");
  }
  call.output().shape = {static_cast<int64_t>(std::max(count, 0.0))};
}

void evaluate_range(const OpCall& call) {
  const Tensor& output = call.output();
  const Tensor& start = call.input(0);
  const Tensor& delta = call.input(2);
  for (size_t i = 0, count = output.count(); i < count; ++i) {
    if (is_float(output.type)) {
      output.set_real(i, start.real_at(0) + static_cast<double>(i) * delta.real_at(0));
    } else {
      output.set_int(i, static_cast<int64_t>(start.int_at(0) + i * static_cast<uint64_t>(delta.int_at(0))));
    }
  }
}

constexpr OpDef view(OpRef op, int min_inputs, int max_inputs, void (*sketch)(const Sketch&),
                     void (*infer)(const OpCall&)) {
  return {.type = op,
          .min_inputs = min_inputs,
          .max_inputs = max_inputs,
          .sketch = sketch,
          .infer = infer,
          .value_inputs = 0b10};
}

constexpr OpDef kOps[] = {
    view(ops::Reshape, 2, 2, sketch_reshape, infer_reshape),
    view(
        ops::Flatten, 1, 1, [](const Sketch& sketch) { sketch_with_rank(sketch, 2); }, infer_flatten),
    view(ops::Squeeze, 1, 2, sketch_squeeze, infer_squeeze),
    view(ops::Unsqueeze, 2, 2, sketch_unsqueeze, infer_unsqueeze),
    view(ops::Bitcast, 1, 1, sketch_bitcast, infer_bitcast),
    {.type = ops::Shape,
     .sketch = sketch_shape,
     .infer = [](const OpCall& call) { call.output().shape = {reported_dims(call).rank()}; },
     .evaluate = evaluate_shape},
    {.type = ops::Size,
     .sketch = sketch_size,
     .infer = [](const OpCall& call) { call.output().shape = {}; },
     .evaluate = [](const OpCall& call) { call.output().set_int(0, call.input(0).shape.count()); }},
    {.type = ops::Range,
     .min_inputs = 3,
     .max_inputs = 3,
     .sketch = sketch_range,
     .infer = infer_range,
     .evaluate = evaluate_range,
     .value_inputs = 0b111},
};

}  // namespace

std::span<const OpDef> shape_ops() { return kOps; }

}  // namespace lanewise

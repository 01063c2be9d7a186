#include "ops/shape_rules.h"

#include <algorithm>

#include "base/checked.h"

namespace lanewise {
namespace {

/// With this bound, a rule may add dimensions or multiply two without overflow.
void check_dim_limit(const Shape& shape) {
  for (const int64_t dim : shape) {
    if (dim > limits::kMaxTensorBytes) {
      fail(ErrorCode::kLimitExceeded, "dims ", shape, " are past the limit of ", limits::kMaxTensorBytes,
           " bytes for one tensor");
    }
  }
}

}  // namespace

bool try_sketch_by_infer(const Sketch& sketch) {
  const OpDef& op = *sketch.node.op;
  const size_t input_count = sketch.inputs.size();
  bool all_static = true;
  for (size_t i = 0; i < input_count; ++i) {
    const Value* input = sketch.inputs[i];
    if (!input) continue;
    if (!input->shape || (op.reads_value_of(i) && !input->constant)) return false;
    check_dim_limit(*input->shape);
    all_static &= input->is_static();
  }
  // The builder runs `infer` itself on static shapes.
  if (all_static) return true;

  std::vector<Tensor> tensors(input_count + sketch.outputs.size());
  std::vector<Tensor*> pointers(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (i >= input_count) {
      tensors[i].type = sketch.output(i - input_count).type;
    } else if (const Value* input = sketch.inputs[i]) {
      tensors[i] = op.reads_value_of(i) ? input->constant->load() : Tensor{input->type, *input->shape, nullptr, {}};
    } else {
      continue;
    }
    pointers[i] = &tensors[i];
  }
  const std::span<Tensor* const> all(pointers);
  op.infer({sketch.node, all.first(input_count), all.subspan(input_count)});
  for (size_t i = input_count; i < tensors.size(); ++i) {
    check_dim_limit(tensors[i].shape);
    sketch.output(i - input_count).shape = tensors[i].shape;
  }
  return true;
}

void sketch_by_infer(const Sketch& sketch) { try_sketch_by_infer(sketch); }

void sketch_with_rank(const Sketch& sketch, int64_t rank) {
  if (!try_sketch_by_infer(sketch) && rank >= 0) sketch.output().shape = Shape::filled(rank, kUnknownDim);
}

void sketch_changed_axes(const Sketch& sketch, size_t axes, int64_t count) {
  std::optional<Shape> shape = sketch.input(0).shape;
  if (!shape) return;
  const Value* listed = sketch.optional(axes);
  Shape changed = first_axes(listed || count < 0 ? shape->rank() : count);
  if (listed && listed->constant) changed = list_of(listed->constant->load());
  for (const int64_t axis : changed) (*shape)[resolve_axis(axis, shape->rank())] = kUnknownDim;
  sketch.output().shape = shape;
}

int64_t sketched_count(const Sketch& sketch, size_t input) {
  const Value* value = sketch.optional(input);
  return value && value->shape ? dim_product(*value->shape) : kUnknownDim;
}

void expect_type(const Sketch& sketch, std::initializer_list<int> inputs, ElementType type) {
  for (const int index : inputs) {
    const Value* input = sketch.optional(index);
    if (input && input->type != type) {
      fail(ErrorCode::kUnsupported, "input ", index, " is ", input->type, ", but only ", type, " is supported there");
    }
  }
}

void expect_type_of_first(const Sketch& sketch, std::initializer_list<int> inputs) {
  const ElementType type = sketch.input(0).type;
  for (const int index : inputs) {
    const Value* input = sketch.optional(index);
    if (input && input->type != type) {
      fail(ErrorCode::kModelInvalid, "input ", index, " is ", input->type, ", but input 0 is ", type);
    }
  }
}

void expect_float(const Sketch& sketch) {
  const ElementType type = sketch.input(0).type;
  if (!is_float(type)) fail(ErrorCode::kUnsupported, "input 0 is ", type, ", but must be of a floating-point type");
}

void expect_real(const Sketch& sketch) {
  const ElementType type = sketch.input(0).type;
  if (type == ElementType::kNone || type > ElementType::kBool) {
    fail(ErrorCode::kUnsupported, "input 0 is ", type, ", but must hold real numbers");
  }
}

void expect_rank(const Shape& shape, int rank, const char* role) {
  if (shape.rank() != rank) {
    fail(ErrorCode::kShapeMismatch, role, " has dims ", shape, ", but needs ", rank, " dimensions");
  }
}

void expect_min_rank(const Shape& shape, int rank, const char* role) {
  if (shape.rank() < rank) {
    fail(ErrorCode::kShapeMismatch, role, " has dims ", shape, ", but needs at least ", rank, " dimensions");
  }
}

void expect_dims(const Shape& shape, const Shape& expected, const char* role) {
  if (!std::equal(shape.begin(), shape.end(), expected.begin(), expected.end(), dims_agree)) {
    fail(ErrorCode::kShapeMismatch, role, " has dims ", shape, ", but needs ", expected);
  }
}

void expect_dims(const Tensor* tensor, const Shape& expected, const char* role) {
  if (tensor) expect_dims(tensor->shape, expected, role);
}

void expect_count(const Tensor* tensor, int64_t count, const char* role) {
  if (tensor && !dims_agree(dim_product(tensor->shape), count)) {
    fail(ErrorCode::kShapeMismatch, role, " has dims ", tensor->shape, ", but its element count must be ", count);
  }
}

void expect_broadcasts_to(const Shape& shape, const Shape& target, const char* role) {
  const int skipped = target.rank() - shape.rank();
  bool fits = skipped >= 0;
  for (int axis = 0; fits && axis < shape.rank(); ++axis) {
    fits = shape[axis] == 1 || dims_agree(shape[axis], target[skipped + axis]);
  }
  if (!fits) fail(ErrorCode::kShapeMismatch, role, " has dims ", shape, ", which cannot be broadcast to ", target);
}

int64_t dim_sum(int64_t a, int64_t b) { return a == kUnknownDim || b == kUnknownDim ? kUnknownDim : checked_add(a, b); }

int64_t dim_product(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  return a == kUnknownDim || b == kUnknownDim ? kUnknownDim : checked_mul(a, b);
}

int64_t dim_product(const Shape& shape) {
  int64_t product = 1;
  for (const int64_t dim : shape) product = dim_product(product, dim);
  return product;
}

Shape list_of(const Tensor& tensor) {
  Shape list = Shape::filled(tensor.shape.count(), 0);
  for (int i = 0; i < list.rank(); ++i) list[i] = tensor.int_at(i);
  return list;
}

Shape sizes_of(const Tensor& tensor) {
  const Shape sizes = list_of(tensor);
  if (!sizes.is_static()) fail(ErrorCode::kInvalidValue, "the sizes ", sizes.span(), " hold a negative one");
  check_dim_limit(sizes);
  return sizes;
}

int64_t int_of(const Tensor* tensor, int64_t fallback, const char* role) {
  expect_count(tensor, 1, role);
  return tensor ? tensor->int_at(0) : fallback;
}

double real_of(const Tensor* tensor, double fallback, const char* role) {
  expect_count(tensor, 1, role);
  return tensor ? tensor->real_at(0) : fallback;
}

Shape first_axes(int64_t count) {
  Shape axes = Shape::filled(count, 0);
  for (int axis = 0; axis < axes.rank(); ++axis) axes[axis] = axis;
  return axes;
}

Shape resolve_axes(const Shape& axes, int rank) {
  Shape resolved = axes;
  uint32_t seen = 0;
  for (int64_t& axis : resolved) {
    axis = resolve_axis(axis, rank);
    if (seen >> axis & 1) fail(ErrorCode::kShapeMismatch, "the axes ", axes.span(), " name one axis twice");
    seen |= 1U << axis;
  }
  return resolved;
}

int axis_of(const OpCall& call, const Shape& shape, const Key<int64_t>& key) {
  return resolve_axis(call.attributes()[key], shape.rank());
}

size_t resolve_index(int64_t index, int64_t size) {
  if (index < -size || index >= size) {
    fail(ErrorCode::kInvalidValue, "the index ", index, " is out of range for an axis of size ", size);
  }
  return static_cast<size_t>(index < 0 ? index + size : index);
}

int64_t positive_attribute(const Attributes& attributes, const Key<int64_t>& key) {
  const int64_t value = attributes[key];
  if (value < 1 || value > INT32_MAX) {
    fail(ErrorCode::kModelInvalid, "the attribute ", key.name, " is ", value, ", but must be from 1 to ", INT32_MAX);
  }
  return value;
}

}  // namespace lanewise

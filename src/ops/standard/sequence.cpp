// Lists of tensors. They never change: each operator gives a new list, which shares the old one's tensors.

#include <algorithm>

#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"
#include "ops/strided.h"

namespace lanewise {
namespace {

/// An input that must be a tensor, where the executor would also pass a sequence.
const Tensor& tensor_input(const OpCall& call, size_t index) {
  const Tensor& input = call.input(index);
  if (input.type == ElementType::kSequence) fail(ErrorCode::kModelInvalid, "input ", index, " must not be a sequence");
  return input;
}

void sketch_construct(const Sketch& sketch) {
  if (sketch.inputs.empty()) sketch.output().type = sketch.attributes()[attr::to];
  for (size_t i = 0; i < sketch.inputs.size(); ++i) expect_type_of_first(sketch, {static_cast<int>(i)});
}

/// An optional is a sequence of none or one, and may hold a sequence itself.
void evaluate_construct(const OpCall& call) {
  std::vector<Tensor> items;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const Tensor& item = call.input(i);
    // Deeper nesting, which a loop could build without end, would be released by as deep a recursion.
    if (item.type == ElementType::kSequence && std::ranges::count(item.items(), item.type, &Tensor::type) > 0) {
      fail(ErrorCode::kUnsupported, "sequences are nested more than two deep");
    }
    items.push_back(item.owned());
  }
  call.output() = Tensor::sequence(std::move(items));
}

/// Taken when nothing else refers to them, so that a loop which appends does not cost the square of its length.
std::vector<Tensor> items_to_change(const Tensor& sequence) {
  const std::vector<Tensor>& items = sequence.items();
  if (!sequence.owner.is_unique()) return items;
  return std::move(*sequence.as<std::vector<Tensor>>());
}

void evaluate_insert(const OpCall& call) {
  std::vector<Tensor> items = items_to_change(call.input(0));
  const int64_t size = std::ssize(items);
  const int64_t position = int_of(call.optional(2), size, "the position");
  items.push_back(tensor_input(call, 1).owned());
  if (position != size) {
    for (size_t i = items.size() - 1; i > resolve_index(position, size); --i) std::swap(items[i], items[i - 1]);
  }
  call.output() = Tensor::sequence(std::move(items));
}

size_t position_in_sequence(const OpCall& call) {
  return resolve_index(int_of(call.optional(1), -1, "the position"), std::ssize(call.input(0).items()));
}

void evaluate_erase(const OpCall& call) {
  const auto position = static_cast<ptrdiff_t>(position_in_sequence(call));
  std::vector<Tensor> items = items_to_change(call.input(0));
  items.erase(items.begin() + position);
  call.output() = Tensor::sequence(std::move(items));
}

void evaluate_set(const OpCall& call) {
  const Tensor& item = tensor_input(call, 1);
  const int64_t position = int_of(call.optional(2), 0, "the position");
  const int64_t size = std::ssize(call.input(0).items());
  const bool grows = position >= size && call.attributes()[attr::may_grow];
  if (grows && position >= limits::kMaxNodes) {
    fail(ErrorCode::kLimitExceeded, "the position is ", position, ", but the limit is ", limits::kMaxNodes, " items");
  }
  const size_t index = grows ? static_cast<size_t>(position) : resolve_index(position, size);
  std::vector<Tensor> items = items_to_change(call.input(0));
  if (grows) items.resize(index + 1, position > size ? Tensor::filled(item.type, item.shape, 0) : Tensor{});
  items[index] = item.owned();
  call.output() = Tensor::sequence(std::move(items));
}

void evaluate_at(const OpCall& call) { call.output() = call.input(0).items()[position_in_sequence(call)]; }

void sketch_length(const Sketch& sketch) {
  sketch.output().type = ElementType::kInt64;
  sketch.output().shape = Shape();
}

void evaluate_length(const OpCall& call) {
  call.output() = Tensor::filled(ElementType::kInt64, {}, static_cast<double>(call.input(0).items().size()));
}

void evaluate_split(const OpCall& call) {
  const Tensor& input = tensor_input(call, 0);
  const int axis = axis_of(call, input.shape, attr::axis);
  const int64_t whole = input.shape[axis];
  const Tensor* sizes = call.optional(1);
  const bool listed = sizes && sizes->rank() > 0;
  const int64_t chunk = listed ? 1 : int_of(sizes, 1, "the size of a part");
  if (chunk < 1) fail(ErrorCode::kInvalidValue, "the size of a part is ", chunk, ", but must be positive");
  const int64_t parts = listed ? sizes->shape.count() : whole / chunk + (whole % chunk != 0 ? 1 : 0);
  if (parts > limits::kMaxNodes) {
    fail(ErrorCode::kLimitExceeded, "it makes ", parts, " parts, but the limit is ", limits::kMaxNodes);
  }
  std::vector<Tensor> items;
  StridedView place{input, input.shape.strides()};
  int64_t left = whole;
  for (int64_t part = 0; part < parts; ++part) {
    Shape shape = input.shape;
    shape[axis] = listed ? sizes->int_at(static_cast<size_t>(part)) : std::min(chunk, left);
    if (shape[axis] < 0 || shape[axis] > left || (part == parts - 1 && shape[axis] != left)) {
      fail(ErrorCode::kShapeMismatch, "the parts do not add up to ", whole, ", the size of axis ", axis);
    }
    items.push_back(Tensor::allocate(input.type, shape));
    copy_strided(place, items.back());
    place.first += shape[axis] * place.strides[axis];
    left -= shape[axis];
    if (!sizes && call.attributes()[attr::keepdims] == 0) items.back().shape.erase(axis);
  }
  call.output() = Tensor::sequence(std::move(items));
}

void evaluate_concat(const OpCall& call) {
  std::vector<Tensor> items = call.input(0).items();
  if (items.empty()) {
    if (!call.optional(1)) fail(ErrorCode::kInvalidValue, "the sequence is empty, so there is nothing to join");
    call.output() = tensor_input(call, 1).owned();
    return;
  }
  std::vector<Tensor*> inputs;
  for (Tensor& item : items) {
    if (call.attributes()[attr::new_axis]) {
      item.shape.insert(resolve_axis(call.attributes()[attr::axis], item.rank() + 1), 1);
    }
    inputs.push_back(&item);
  }
  Node concat = call.node;
  concat.op = &definition_of(ops::Concat);
  concat.type = ops::Concat;
  call.output().type = items[0].type;
  evaluate_allocating({concat, inputs, call.outputs});
}

constexpr OpDef sequence_op(OpRef op, int min_inputs, int max_inputs, void (*evaluate)(const OpCall&),
                            void (*sketch)(const Sketch&) = nullptr) {
  return {.type = op, .min_inputs = min_inputs, .max_inputs = max_inputs, .sketch = sketch, .evaluate = evaluate};
}

constexpr OpDef kOps[] = {
    sequence_op(ops::SequenceConstruct, 0, kAnyCount, evaluate_construct, sketch_construct),
    sequence_op(ops::SequenceInsert, 2, 3, evaluate_insert,
                [](const Sketch& sketch) { expect_type_of_first(sketch, {1}); }),
    sequence_op(ops::SequenceErase, 1, 2, evaluate_erase),
    sequence_op(ops::SequenceSet, 3, 3, evaluate_set, [](const Sketch& sketch) { expect_type_of_first(sketch, {1}); }),
    sequence_op(ops::SequenceAt, 2, 2, evaluate_at),
    sequence_op(ops::SequenceLength, 1, 1, evaluate_length, sketch_length),
    sequence_op(ops::SplitToSequence, 1, 2, evaluate_split),
    sequence_op(ops::ConcatFromSequence, 1, 2, evaluate_concat,
                [](const Sketch& sketch) { expect_type_of_first(sketch, {1}); }),
};

}  // namespace

std::span<const OpDef> sequence_ops() { return kOps; }

}  // namespace lanewise

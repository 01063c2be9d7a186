#include "ops/op.h"

#include <algorithm>
#include <cstring>

#include "base/interrupt.h"
#include "ops/reference_use.h"

namespace lanewise {
namespace {

template <class T>
const T& required(const T* operand, size_t index) {
  if (!operand) fail(ErrorCode::kModelInvalid, "input ", index, " is missing");
  return *operand;
}

}  // namespace

const Tensor& OpCall::input(size_t index) const { return required(optional(index), index); }

const Value& Sketch::input(size_t index) const { return required(optional(index), index); }

std::optional<std::vector<int64_t>> Sketch::constant_ints(size_t index) const {
  const Value* value = optional(index);
  if (!value || !value->constant) return std::nullopt;
  return value->constant->load().to_ints();
}

void sketch_like_input(const Sketch& sketch) {
  for (Value* output : sketch.outputs) output->shape = sketch.input(0).shape;
}

void infer_like_input(const OpCall& call) {
  for (Tensor* output : call.outputs) output->shape = call.input(0).shape;
}

void infer_checked(const OpCall& call) {
  for (const Tensor* input : call.inputs) {
    if (input && input->type == ElementType::kSequence) fail(ErrorCode::kModelInvalid, "it cannot take a sequence");
  }
  call.node.op->infer(call);
  for (const Tensor* output : call.outputs) checked_byte_size(output->type, output->shape);
}

void evaluate_reference(const OpCall& call) {
  ReferenceUse::note();
  const auto is_empty = [](const Tensor* output) { return output->count() == 0; };
  if (std::all_of(call.outputs.begin(), call.outputs.end(), is_empty)) return;
  for (const Tensor* output : call.outputs) count_steps(static_cast<int64_t>(output->bytes() / 16));
  if (call.node.has(kView)) {
    std::memcpy(call.output().data, call.input(0).data, call.output().bytes());
  } else {
    call.node.op->evaluate(call);
  }
}

void evaluate_allocating(const OpCall& call) {
  const OpDef& op = *call.node.op;
  if (op.has(kAllocates)) return op.evaluate(call);
  infer_checked(call);
  if (op.has(kView) && call.input(0).owner) {
    call.output().data = call.input(0).data;
    call.output().owner = call.input(0).owner;
    return;
  }
  for (Tensor* output : call.outputs) *output = Tensor::allocate(output->type, output->shape);
  evaluate_reference(call);
}

}  // namespace lanewise

// Tensors lie side by side in an arena, or have slack after them, so AddressSanitizer would miss a short overrun. The
// fuzzer is linked to call this in place of `evaluate_reference`, and so gives each operand a block of its exact size.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "ops/op.h"

namespace lanewise::fuzz {

void evaluate_unwrapped(const OpCall& call) asm("__real__ZN8lanewise18evaluate_referenceERKNS_6OpCallE");
void evaluate_exactly(const OpCall& call) asm("__wrap__ZN8lanewise18evaluate_referenceERKNS_6OpCallE");

void evaluate_exactly(const OpCall& call) {
  // The planner runs these before their inputs have data. In a revised plan those still point at the last run's.
  const auto is_empty = [](const Tensor* output) { return output->count() == 0; };
  if (call.node.has(kShapeOnly) || std::ranges::all_of(call.outputs, is_empty)) return evaluate_unwrapped(call);
  std::vector<Tensor*> operands(call.inputs.begin(), call.inputs.end());
  operands.insert(operands.end(), call.outputs.begin(), call.outputs.end());
  std::vector<Tensor> copies(operands.size());
  std::vector<std::unique_ptr<void, void (*)(void*)>> blocks;
  blocks.reserve(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i] || !operands[i]->data) continue;
    const Tensor& original = *operands[i];
    copies[i] = {original.type, original.shape, blocks.emplace_back(std::malloc(original.bytes()), std::free).get()};
    if (i < call.inputs.size()) std::memcpy(copies[i].data, original.data, original.bytes());
    operands[i] = &copies[i];
  }
  const auto outputs = std::span(operands).last(call.outputs.size());
  evaluate_unwrapped({call.node, std::span(operands).first(call.inputs.size()), outputs});
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] != call.outputs[i]) std::memcpy(call.outputs[i]->data, outputs[i]->data, outputs[i]->bytes());
  }
}

}  // namespace lanewise::fuzz

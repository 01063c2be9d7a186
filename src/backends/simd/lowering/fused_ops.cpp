#include "backends/simd/lowering/fused_ops.h"

#include <algorithm>

#include "backends/simd/lowering/epilogue.h"
#include "ops/quantized/ops.h"
#include "ops/registry.h"

namespace lanewise {
namespace {

void broadcast_output(const OpCall& call, size_t first_leaf) {
  for (const Tensor* leaf : call.inputs.subspan(first_leaf)) {
    call.output().shape = broadcast(call.output().shape, leaf->shape);
  }
}

void infer_chain(const OpCall& call) {
  call.output().shape = {};
  broadcast_output(call, 0);
}

void sketch_fused(const Sketch& sketch) {
  definition_of(sketch.node.type).sketch(sketch);
  sketch.output().type = sketch.node.epilogue->output_type;
}

void infer_fused(const OpCall& call) {
  const OpDef& layer = definition_of(call.node.type);
  // An integer layer's residual has the shape of its output.
  if (layer.has(kQuantized)) return layer.infer(call);
  layer.infer(unfused_call(call, call.outputs[0]));
  broadcast_output(call, kGemmInputs);
}

constexpr OpDef fused(OpRef layer) {
  return {.type = layer,
          .min_inputs = 2,
          .max_inputs = kAnyCount,
          .sketch = sketch_fused,
          .infer = infer_fused,
          .operations = [](const OpCall& call) { return definition_of(call.node.type).operations(call); }};
}

constexpr OpDef kChain{.type = ops::Chain, .max_inputs = kAnyCount, .infer = infer_chain};
constexpr OpDef kFused[] = {fused(ops::Conv),          fused(ops::ConvTranspose),          fused(ops::MatMul),
                            fused(ops::QuantizedConv), fused(ops::QuantizedConvTranspose), fused(ops::QuantizedMatMul)};

}  // namespace

const OpDef& chain_definition() { return kChain; }

const OpDef& fused_definition(OpRef layer) { return *std::ranges::find(kFused, layer, &OpDef::type); }

OpCall unfused_call(const OpCall& call, Tensor* const& product) {
  return {call.node, call.inputs.first(std::min(call.inputs.size(), kGemmInputs)), {&product, 1}};
}

}  // namespace lanewise

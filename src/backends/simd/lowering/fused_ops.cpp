#include "backends/simd/lowering/fused_ops.h"

#include <algorithm>

#include "ops/registry.h"

namespace lanewise {
namespace {

constexpr std::string_view kPrefix = "Fused";

void broadcast_output(const OpCall& call, size_t first_leaf) {
  for (const Tensor* leaf : call.inputs.subspan(first_leaf)) {
    call.output().shape = broadcast(call.output().shape, leaf->shape);
  }
}

void infer_chain(const OpCall& call) {
  call.output().shape = {};
  broadcast_output(call, 0);
}

void infer_fused(const OpCall& call) {
  unfused_op(call.node).infer(unfused_call(call, call.outputs[0]));
  broadcast_output(call, kGemmInputs);
}

constexpr OpDef fused(std::string_view name) {
  return {.name = name,
          .min_inputs = 2,
          .max_inputs = kAnyCount,

          .infer = infer_fused,
          .operations = [](const OpCall& call) { return unfused_op(call.node).operations(call); }};
}

constexpr OpDef kChain{.name = "Chain", .max_inputs = kAnyCount, .infer = infer_chain};
constexpr OpDef kFused[] = {fused("FusedConv"), fused("FusedConvTranspose"), fused("FusedMatMul")};

}  // namespace

const OpDef& chain_op() { return kChain; }

const OpDef* fused_op_for(const Node& node) {
  for (const OpDef& op : kFused) {
    if (node.is(op.name.substr(kPrefix.size()))) return &op;
  }
  return nullptr;
}

const OpDef& unfused_op(const Node& node) {
  return node.op->infer == infer_fused ? op_named(node.type.substr(kPrefix.size())) : *node.op;
}

OpCall unfused_call(const OpCall& call, Tensor* const& product) {
  return {call.node, call.inputs.first(std::min(call.inputs.size(), kGemmInputs)), {&product, 1}};
}

}  // namespace lanewise

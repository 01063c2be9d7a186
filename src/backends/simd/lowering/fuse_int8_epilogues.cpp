#include "backends/simd/lowering/fuse_int8_epilogues.h"

#include "backends/simd/int8/gemm_output.h"
#include "backends/simd/lowering/epilogue.h"
#include "backends/simd/lowering/fused_ops.h"
#include "passes/pattern.h"

namespace lanewise::simd_int8 {
namespace {

using namespace pattern;

bool has_packed_weights(const Rewriter& graph, const Node& node) {
  if (!node.has(kLayer) || !node.has(kQuantized)) return false;
  const ConstantPtr& weights = graph[node.inputs[kWeights]].constant;
  return weights && (!node.is(ops::QuantizedMatMul) || weights->shape().rank() == 2);
}

constexpr Symbol before{0};
constexpr Symbol residual{1};
constexpr Pattern kResult = kAnyNode.where(has_packed_weights).used_once().as(before);
constexpr Pattern kResidualSum =
    either(op(ops::QuantizedAdd, kResult, residual), op(ops::QuantizedAdd, residual, kResult));
constexpr Pattern kLookupOfLayer = op(ops::Lookup, kResult);
constexpr Pattern kLookupOfLookup = op(ops::Lookup, op(ops::Lookup).used_once().as(before));

/// One table that does `first`, if there is one, and then `second`.
Tensor composed(const Tensor& first, const Tensor& second) {
  if (!first) return second;
  const Tensor both = Tensor::allocate(second.type, first.shape);
  for (size_t i = 0, count = first.count(); i < count; ++i) {
    both.as<uint8_t>()[i] = second.as<uint8_t>()[first.as<uint8_t>()[i]];
  }
  return both;
}

ValueId add_fused(Rewriter& graph, Node layer, Epilogue epilogue) {
  layer.op = &fused_definition(layer.type);
  layer.epilogue = std::make_shared<Epilogue>(std::move(epilogue));
  return graph.add_copy(std::move(layer));
}

ValueId fuse_residual(const Match& found, const SimdSettings& settings) {
  Node layer = found.node(before);
  const Value& result = found.value(before);
  if (layer.epilogue || !result.is_static() || result.shape != found.value(residual).shape) return kNoValue;
  if (!covers_gemm({found.graph.graph(), layer, settings})) return kNoValue;
  const Attributes& own = found.root->attributes;
  Attributes sum = own;
  if (found.root->inputs[0] != found[before]) {
    sum.set({attr::input, own[attr::input2]});
    sum.set({attr::input2, own[attr::input]});
  }
  const auto rule =
      binary_rule(ops::QuantizedAdd, sum, result.type, found.value(residual).type, settings.exact_rounding);
  if (!rule) return kNoValue;
  layer.inputs.resize(kResidual, kNoValue);
  layer.inputs.push_back(found[residual]);
  return add_fused(found.graph, std::move(layer), {.residual = rule, .output_type = sum[attr::to]});
}

bool maps_bytes(const Match& found) {
  return is_byte(found.value(before).type) && is_byte(found.root->attributes[attr::table].type);
}

ValueId fuse_lookup(const Match& found, const SimdSettings& settings) {
  const Node& layer = found.node(before);
  if (!maps_bytes(found) || !covers_gemm({found.graph.graph(), layer, settings})) return kNoValue;
  Epilogue epilogue = layer.epilogue ? *layer.epilogue : Epilogue{};
  epilogue.table = composed(epilogue.table, found.root->attributes[attr::table]);
  epilogue.output_type = epilogue.table.type;
  return add_fused(found.graph, layer, std::move(epilogue));
}

ValueId join_lookups(const Match& found) {
  if (!maps_bytes(found)) return kNoValue;
  Node lookup = found.node(before);
  lookup.attributes.set({attr::table, composed(lookup.attributes[attr::table], found.root->attributes[attr::table])});
  return found.graph.add_copy(std::move(lookup));
}

}  // namespace

void fuse_epilogues(Graph& graph, const SimdSettings& settings) {
  Rewriter::apply(graph, [&](Rewriter& rewriter, const Node& node) {
    return fuse(rewriter, node, kResidualSum, [&](const Match& found) { return fuse_residual(found, settings); }) ||
           fuse(rewriter, node, kLookupOfLayer, [&](const Match& found) { return fuse_lookup(found, settings); }) ||
           fuse(rewriter, node, kLookupOfLookup, &join_lookups);
  });
}

}  // namespace lanewise::simd_int8

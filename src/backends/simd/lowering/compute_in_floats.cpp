#include "backends/simd/lowering/compute_in_floats.h"

#include <algorithm>
#include <map>

#include "ops/quantized/parameters.h"
#include "passes/rewriter.h"

namespace lanewise {
namespace {

using enum ElementType;

/// Those of the node's lists and integers that its float twin takes, which has no attributes of other kinds.
Attributes twin_attributes(const Node& node) {
  Attributes attributes;
  for (const auto& [key, value] : node.attributes.entries()) {
    if (!node.type->float_form->takes(*key)) continue;
    if (const auto* list = std::get_if<std::vector<int64_t>>(&value)) {
      attributes.set({*static_cast<const Key<Ints>*>(key), *list});
    } else {
      attributes.set(Attribute::of_integer(*key, std::get<int64_t>(value)));
    }
  }
  return attributes;
}

class FloatForms {
 public:
  bool rewrite(Rewriter& rewriter, const Node& node) {
    graph_ = &rewriter;
    if (node.inputs.empty() || node.inputs[0] == kNoValue) return false;
    const bool is_volume = node.has(kLayer)
                               ? !node.is(ops::QuantizedMatMul) && rewriter[node.inputs[1]].rank() == 5
                               : node.is(ops::QuantizedAveragePool) && node.attributes[attr::kernel].size() == 3;
    if (!has_wide_activations(rewriter.graph(), node) && !(is_volume && node.has(kQuantized))) return false;
    const ValueId result = float_form(node);
    return result != kNoValue && rewriter.replace(node, result);
  }

 private:
  ValueId float_form(const Node& node) {
    if (node.is(ops::MaxPool)) return node.outputs.size() == 1 ? max_pool(node) : kNoValue;
    if (node.has(kLayer)) return layer(node);
    if (node.is(ops::Dequantize)) return real(node, 0, attr::input);
    if (node.is(ops::Requantize)) return stored(node, real(node, 0, attr::input));
    // TFLite's own softmax and resize are coarser than the real functions.
    const bool is_coarse =
        node.is(ops::QuantizedResize) ||
        (node.is(ops::QuantizedSoftmax) &&
         (node.attributes[attr::rounding] == Rounding::kFixedPoint || node.attributes[attr::beta] != 1));
    if (!node.type->float_form || is_coarse) return kNoValue;
    std::vector<ValueId> inputs = node.inputs;
    inputs[0] = real(node, 0, attr::input);
    if (node.has(kElementwise)) inputs[1] = real(node, 1, attr::input2);
    return stored(node, graph_->add(*node.type->float_form, inputs, twin_attributes(node)));
  }

  /// Made only once, so that a Quantize has one reader, and both join the chain of the layer before them.
  ValueId dequantized(ValueId id, Affine affine) {
    const auto [made, is_new] = reals_.try_emplace({id, affine.scale, affine.zero_point});
    if (is_new)
      made->second = graph_->add(ops::Dequantize, {id}, {{attr::input, per_tensor(affine.scale, affine.zero_point)}});
    return made->second;
  }

  ValueId real(const Node& node, size_t input, const Key<QuantizationPtr>& key) {
    return dequantized(node.inputs[input], Affine::of(node.attributes, key));
  }

  /// Quantizes as `node` does. Where `reals` already count steps, it only adds the zero point.
  ValueId stored(const Node& node, ValueId reals, bool counts_steps = false) {
    const QuantizedOutput output = QuantizedOutput::of(node.attributes);
    const auto [scale, zero_point] = counts_steps ? Affine{1, output.affine.zero_point} : output.affine;
    return graph_->add(ops::Quantize, {reals},
                       {{attr::to, output.type},
                        {attr::output, per_tensor(scale, zero_point)},
                        {attr::rounding, output.rounding},
                        {attr::min, static_cast<double>(output.range.min - zero_point) * scale},
                        {attr::max, static_cast<double>(output.range.max - zero_point) * scale}});
  }

  ValueId as(ElementType type, ValueId id) { return graph_->add(ops::Cast, {id}, {{attr::to, type}}); }

  ValueId max_pool(const Node& node) {
    const ElementType type = (*graph_)[node.inputs[0]].type;
    const ValueId reals = as(kFloat32, node.inputs[0]);
    const ValueId pooled = graph_->add(ops::MaxPool, {&reals, 1}, node.attributes);
    return as(type, graph_->add(ops::Clip, {pooled}, {{attr::min, StoredRange::of(type).min}}));
  }

  /// It sums the products of the integers themselves, which is exact while the sums are below 2^24.
  ValueId layer(const Node& node) {
    const Value& weights = (*graph_)[node.inputs[1]];
    if (!weights.constant || weights.rank() < 2 || node.input(3) != kNoValue || node.input(4) != kNoValue)
      return kNoValue;
    const int axis = !node.is(ops::QuantizedMatMul) ? 0 : weights.rank() - (node.attributes[attr::transpose_b] ? 2 : 1);
    Shape by_channel = Shape::filled(weights.rank() - axis, 1);
    by_channel[0] = (*weights.shape)[axis];
    const LayerParameters parameters = LayerParameters::of(node.attributes, by_channel[0]);
    const ValueId zero_points =
        graph_->constant(Tensor::copy_of(kInt32, by_channel, parameters.weight_zero_points.data()));
    const ValueId scales = graph_->constant(Tensor::copy_of(kFloat32, {by_channel[0]}, parameters.scales.data()));
    const ValueId bias = node.input(2);
    const bool gives_reals = parameters.output.type == kFloat32;
    if (parameters.output.type == kInt32) return kNoValue;

    const ValueId inputs[] = {dequantized(node.inputs[0], {1, parameters.input_zero_point}),
                              graph_->add(ops::Sub, {as(kFloat32, node.inputs[1]), as(kFloat32, zero_points)}),
                              bias == kNoValue || gives_reals ? kNoValue : as(kFloat32, bias)};
    // Rounding changes no sum, but keeps the scales from being folded into the weights.
    const ValueId sums = graph_->add(ops::Round, {graph_->add(*node.type->float_form, inputs, twin_attributes(node))});
    const ValueId scaled = graph_->add(ops::Mul, {sums, scales});
    if (!gives_reals) return stored(node, scaled, true);
    const ValueId shifted =
        bias == kNoValue ? scaled
                         : graph_->add(ops::Add, {scaled, graph_->add(ops::Reshape, {bias, graph_->ints({-1})})});
    return graph_->add(ops::Clip, {shifted}, {{attr::min, parameters.real_min}, {attr::max, parameters.real_max}});
  }

  Rewriter* graph_ = nullptr;
  std::map<std::tuple<ValueId, float, int32_t>, ValueId> reals_;
};

}  // namespace

void compute_in_floats(Graph& graph, const SimdSettings& settings) {
  const auto is_integer_node = [&](const Node& node) {
    return node.has(kQuantized) || has_wide_activations(graph, node);
  };
  if (settings.exact_rounding || std::ranges::none_of(graph.nodes, is_integer_node)) return;
  FloatForms forms;
  Rewriter::apply(graph, [&](Rewriter& rewriter, const Node& node) { return forms.rewrite(rewriter, node); });
}

bool has_wide_activations(const Graph& graph, const Node& node) {
  if (!node.has(kQuantized) && !node.is(ops::MaxPool)) return false;
  const ElementType type = graph.values[node.inputs[0]].type;
  return is_integer(type) && size_of(type) == 2;
}

}  // namespace lanewise

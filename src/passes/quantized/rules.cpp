#include "passes/quantized/rules.h"

#include <algorithm>
#include <cmath>

#include "ops/quantized/ops.h"

namespace lanewise::quantized {

std::optional<Stored> Stored::behind(const Rewriter& rewriter, ValueId real) {
  const Node* node = rewriter.producer(real);
  if (!node || !(node->is(ops::Dequantize) || node->is(ops::DequantizeWeights))) return std::nullopt;
  if (size_of(rewriter[node->inputs[0]].type) > 2) return std::nullopt;
  return Stored{node->inputs[0], node->attributes[attr::input]};
}

std::optional<Stored> Stored::per_tensor_behind(const Rewriter& rewriter, ValueId real) {
  std::optional<Stored> stored = behind(rewriter, real);
  return stored && !stored->quantization->is_per_axis() ? stored : std::nullopt;
}

ValueId real_weights(Builder& builder, const Node& node) {
  const Quantization& quantization = *node.attributes[attr::input];
  const Shape shape{static_cast<int64_t>(quantization.scales.size())};
  const ValueId scales = builder.constant(Tensor::copy_of(ElementType::kFloat32, shape, quantization.scales.data()));
  const ValueId zeros = builder.constant(Tensor::copy_of(ElementType::kInt32, shape, quantization.zero_points.data()));
  return builder.add(ops::DequantizeLinear, {node.inputs[0], scales, zeros}, {{attr::scale_axis, quantization.axis}});
}

bool moves_elements(const Node& node) {
  if (node.is(ops::Resize)) {
    return node.attributes[attr::resize_filter] == ResizeFilter::kNearest &&
           node.attributes[attr::resize_mapping] != ResizeMapping::kCrop;
  }
  if (node.is(ops::Pad)) return !pads_with_value(node);
  return node.has(kMovesElements);
}

bool pads_with_value(const Node& node) {
  return node.is(ops::Pad) && node.attributes[attr::pad_mode] == PadMode::kConstant;
}

bool is_integer_layer(const Node& node) { return node.has(kLayer) && node.has(kQuantized); }

Bounds Bounds::of(const Attributes& attributes) { return {attributes[attr::min], attributes[attr::max]}; }

void Bounds::put_before(Attributes& attributes) const {
  const Bounds later = of(attributes);
  const auto through = [&](double x) { return std::min(std::max(std::min(x, max), later.min), later.max); };
  if (through(min) != -INFINITY) attributes.set({attr::min, through(min)});
  if (through(max) != INFINITY) attributes.set({attr::max, through(max)});
}

}  // namespace lanewise::quantized

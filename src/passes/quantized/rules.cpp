#include "passes/quantized/rules.h"

#include <algorithm>
#include <cmath>

namespace lanewise::quantized {

std::optional<Stored> Stored::behind(const Rewriter& rewriter, ValueId real) {
  const Node* node = rewriter.producer(real);
  if (!node || !(node->is("Dequantize") || node->is("DequantizeWeights"))) return std::nullopt;
  if (size_of(rewriter[node->inputs[0]].type) > 2) return std::nullopt;
  return Stored{node->inputs[0], node->attributes.quantization("input")};
}

std::optional<Stored> Stored::per_tensor_behind(const Rewriter& rewriter, ValueId real) {
  std::optional<Stored> stored = behind(rewriter, real);
  return stored && !stored->quantization->is_per_axis() ? stored : std::nullopt;
}

ValueId real_weights(Builder& builder, const Node& node) {
  const Quantization& quantization = *node.attributes.quantization("input");
  const Shape shape{static_cast<int64_t>(quantization.scales.size())};
  const ValueId scales = builder.constant(Tensor::copy_of(ElementType::kFloat32, shape, quantization.scales.data()));
  const ValueId zeros = builder.constant(Tensor::copy_of(ElementType::kInt32, shape, quantization.zero_points.data()));
  return builder.add("DequantizeLinear", {node.inputs[0], scales, zeros}, {{"axis", quantization.axis}});
}

bool moves_elements(const Node& node) {
  if (node.is("Resize")) {
    return node.attributes.text("mode", "nearest") == "nearest" &&
           node.attributes.text("coordinate_transformation_mode") != "tf_crop_and_resize";
  }
  if (node.is("Pad")) return !pads_with_value(node);
  constexpr std::string_view kMovers[] = {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose",      "Expand",
                                          "Tile",    "Split",   "Slice",   "Gather",    "GatherElements", "GatherND"};
  return std::ranges::find(kMovers, node.type) != std::end(kMovers);
}

bool pads_with_value(const Node& node) {
  return node.is("Pad") && node.attributes.text("mode", "constant") == "constant";
}

bool is_integer_product(const Node& node) {
  return node.is("QuantizedMatMul") || node.is("QuantizedConv") || node.is("QuantizedConvTranspose");
}

Bounds Bounds::of(const Attributes& attributes) {
  return {attributes.real("min", -INFINITY), attributes.real("max", INFINITY)};
}

void Bounds::put_before(Attributes& attributes) const {
  const Bounds later = of(attributes);
  const auto through = [&](double x) { return std::min(std::max(std::min(x, max), later.min), later.max); };
  if (through(min) != -INFINITY) attributes.set({"min", through(min)});
  if (through(max) != INFINITY) attributes.set({"max", through(max)});
}

}  // namespace lanewise::quantized

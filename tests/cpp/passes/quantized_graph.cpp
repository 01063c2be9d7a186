#include "passes/quantized_graph.h"

#include "ops/quantized/ops.h"

namespace lanewise::testing {

Tensor QuantizedGraph::noise(ElementType type, const Shape& shape) {
  Tensor tensor = Tensor::allocate(type, shape);
  for (size_t i = 0; i < tensor.count(); ++i) {
    if (is_float(type)) {
      tensor.set_real(i, between(-1, 1));
    } else {
      tensor.set_int(i, pick(256));
    }
  }
  return tensor;
}

QuantizationPtr QuantizedGraph::scaling(ElementType type, float reach, int64_t count, int axis) {
  const auto quantization = std::make_shared<Quantization>();
  quantization->axis = axis;
  for (int64_t i = 0; i < count; ++i) {
    quantization->scales.push_back(reach / 128 * between(0.7F, 1.3F));
    quantization->zero_points.push_back(pick(61) - 30 + (type == ElementType::kUint8 ? 128 : 0));
  }
  return quantization;
}

ValueId QuantizedGraph::feed(const Tensor& tensor) {
  feeds_.push_back(tensor);
  return input(tensor.type, tensor.shape);
}

ValueId QuantizedGraph::activation(const Shape& shape) {
  const ElementType type = byte_type();
  return add(ops::Dequantize, {feed(noise(type, shape))}, {{attr::input, scaling(type, 2)}});
}

ValueId QuantizedGraph::weights(const Shape& shape, int axis) {
  const ElementType type = byte_type();
  return add(ops::DequantizeWeights, {constant(noise(type, shape))},
             {{attr::input, axis < 0 ? scaling(type, 0.5F) : scaling(type, 0.5F, shape[axis], axis)}});
}

ValueId QuantizedGraph::quantize(ValueId real, float reach) {
  const ElementType type = byte_type();
  return add(ops::Quantize, {real}, {{attr::to, type}, {attr::output, scaling(type, reach)}});
}

std::vector<Tensor> QuantizedGraph::run() const {
  std::vector<Tensor> tensors;
  for (const Value& value : graph_.values)
    tensors.push_back(value.constant ? value.constant->load() : Tensor{value.type});
  for (size_t i = 0; i < feeds_.size(); ++i) tensors[graph_.inputs[i]] = feeds_[i];
  const auto operands = [&](const std::vector<ValueId>& ids) {
    std::vector<Tensor*> pointers;
    for (const ValueId id : ids) pointers.push_back(id == kNoValue ? nullptr : &tensors[id]);
    return pointers;
  };
  for (const Node& node : graph_.nodes) evaluate_allocating({node, operands(node.inputs), operands(node.outputs)});
  std::vector<Tensor> outputs;
  for (const ValueId id : graph_.outputs) outputs.push_back(tensors[id]);
  return outputs;
}

std::string QuantizedGraph::operators() const {
  std::string list;
  for (const Node& node : graph_.nodes) list += text(list.empty() ? "" : " ", node.type->name);
  return list;
}

}  // namespace lanewise::testing

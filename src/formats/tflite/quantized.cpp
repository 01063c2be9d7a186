#include "formats/tflite/quantized.h"

#include <algorithm>

#include "base/interrupt.h"
#include "formats/tflite/layers.h"
#include "formats/tflite/quantized_lstm.h"
#include "formats/tflite/quantized_tables.h"
#include "formats/tflite/reductions.h"
#include "ops/quantized/ops.h"
#include "quant/dynamic_range.h"
#include "quant/requantize.h"

namespace lanewise::tflite {
namespace {

/// Whether the integer operators can take or give this tensor.
bool is_activation(const TensorInfo& info) {
  return info.quantization && !info.quantization->is_per_axis() && size_of(info.type) <= 2;
}

bool has_activations(const Operator& op, size_t input_count) {
  for (size_t i = 0; i < input_count; ++i) {
    if (!is_activation(op.input_info(i))) return false;
  }
  return is_activation(op.output_info());
}

/// Adds the attributes that describe the operator's result.
Attributes with_result(const Operator& op, Attributes attributes, Activation activation = Activation::kNone) {
  const TensorInfo& output = op.output_info();
  attributes.set({attr::to, output.type});
  attributes.set({attr::rounding, Rounding::kFixedPoint});
  if (output.quantization) attributes.set({attr::output, output.quantization});
  if (activation != Activation::kNone) {
    attributes.set({attr::min, bounds_of(activation).min});
    attributes.set({attr::max, bounds_of(activation).max});
  }
  return attributes;
}

/// Sets the output to an integer operator on `inputs`, the first of which is the operator's own first input.
bool set_result(const Operator& op, OpRef graph_op, std::initializer_list<Term> inputs, Attributes attributes,
                Activation activation = Activation::kNone) {
  if (activation == Activation::kTanh) return false;
  attributes.set({attr::input, op.input_info(0).quantization});
  op.set_output(emit(graph_op, inputs, with_result(op, std::move(attributes), activation)));
  return true;
}

Term look_up(Term stored, const Tensor& table) {
  constexpr int64_t kStepsPerEntry = 4;
  count_steps(kStepsPerEntry * table.shape.count());
  return emit(ops::Lookup, {stored}, {{attr::table, table}});
}

bool map_quantize(const Operator& op, OpRef graph_op) {
  const QuantizationPtr& input = op.input_info(0).quantization;
  const QuantizationPtr& output = op.output_info().quantization;
  return input && output && !input->is_per_axis() && !output->is_per_axis() &&
         set_result(op, graph_op, {op.input(0)}, {});
}

bool map_arithmetic(const Operator& op, OpRef graph_op) {
  return has_activations(op, 2) && set_result(op, graph_op, {op.input(0), op.input(1)},
                                              {{attr::input2, op.input_info(1).quantization}}, op.activation(0));
}

bool map_byte_arithmetic(const Operator& op, OpRef graph_op) {
  return size_of(op.input_info(0).type) == 1 && map_arithmetic(op, graph_op);
}

bool map_extreme(const Operator& op, OpRef graph_op) {
  if (!has_activations(op, 2)) return false;
  const Quantization& output = *op.output_info().quantization;
  if (*op.input_info(0).quantization != output || *op.input_info(1).quantization != output) return false;
  op.set_output(emit(graph_op, {op.input(0), op.input(1)}));
  return true;
}

bool map_comparison(const Operator& op, OpRef graph_op) {
  Term operands[2];
  for (size_t i = 0; i < 2; ++i) {
    const TensorInfo& info = op.input_info(i);
    if (!is_activation(info) || size_of(info.type) != 1 || info.quantization->scales[0] >= 1) return false;
    operands[i] = look_up(op.input(i), comparison_table(info));
  }
  const Term result = emit(graph_op, {operands[0], operands[1]});
  op.set_output(op.type == "NOT_EQUAL" ? emit(ops::Not, {result}) : result);
  return true;
}

bool map_softmax(const Operator& op, OpRef graph_op) {
  return has_activations(op, 1) && set_result(op, graph_op, {op.input(0)}, {{attr::beta, op.options.scalar<float>(0)}});
}

bool map_l2_norm(const Operator& op, OpRef graph_op) {
  return has_activations(op, 1) && size_of(op.input_info(0).type) == 1 && op.activation(0) == Activation::kNone &&
         set_result(op, graph_op, {op.input(0)}, {});
}

bool map_reduction(const Operator& op, OpRef graph_op) {
  if (!has_activations(op, 1)) return false;
  const Term axes = reduced_axes(op);
  return set_result(op, graph_op, {op.input(0), axes},
                    {{attr::keepdims, op.options.flag(0)}, {attr::noop_with_empty_axes, true}});
}

bool map_average_pool(const Operator& op, OpRef graph_op) {
  return has_activations(op, 1) &&
         set_result(op, graph_op, {op.input(0)}, pool_attributes(op), op.activation(kPoolActivationField));
}

bool map_max_pool(const Operator& op, OpRef graph_op) {
  const Activation activation = op.activation(kPoolActivationField);
  if (!has_activations(op, 1) || activation == Activation::kNone || activation == Activation::kTanh) return false;
  const Term inputs[] = {op.input(0)};
  const Term pooled = emit(graph_op, inputs, pool_attributes(op));
  // The kernel takes the stored values for the output's, and only clamps them.
  const Term outputs[] = {pooled};
  const Attributes unchanged{{attr::input, op.output_info().quantization}};
  op.set_output(emit(ops::Requantize, outputs, with_result(op, unchanged, activation)));
  return true;
}

bool map_resize(const Operator& op, OpRef graph_op) {
  if (!has_activations(op, 1)) return false;
  const Term inputs[] = {op.input(0), Term{}, Term{}, op.input(1)};
  op.set_output(emit(graph_op, inputs, resize_attributes(op)));
  return true;
}

bool map_concatenation(const Operator& op, OpRef graph_op) {
  if (!has_activations(op, op.input_count()) || op.activation(1) != Activation::kNone) return false;
  const TensorInfo& output = op.output_info();
  std::vector<Term> parts;
  for (size_t i = 0; i < op.input_count(); ++i) {
    const TensorInfo& info = op.input_info(i);
    const bool same = info.type == output.type && *info.quantization == *output.quantization;
    parts.push_back(same ? op.input(i) : look_up(op.input(i), concatenation_table(info, output)));
  }
  op.set_output(emit(graph_op, parts, {{attr::axis, op.options.scalar<int32_t>(0)}}));
  return true;
}

bool is_product(const Operator& op) { return op.type == "FULLY_CONNECTED" || op.type == "BATCH_MATMUL"; }

/// Whether the weights have one scale, or one for each output channel.
bool has_channel_scales(const Operator& op, const TensorInfo& weights) {
  if (!weights.quantization || size_of(weights.type) > 2) return false;
  const int rank = weights.shape.rank();
  int axis = op.type == "DEPTHWISE_CONV_2D" ? rank - 1 : 0;
  if (op.type == "BATCH_MATMUL") axis = rank - (op.options.flag(1) ? 2 : 1);
  return !weights.quantization->is_per_axis() || weights.quantization->axis == axis;
}

Term integer_layer(const Operator& op, const Layer& layer, Term weights, Attributes attributes) {
  const TensorInfo& data = op.input_info(layer.data_index);
  const bool one_scale = !op.input_info(layer.weights_index).quantization->is_per_axis();
  attributes.set({attr::input, data.quantization});
  attributes.set({attr::narrow_scale_product, data.type == ElementType::kUint8 || (is_product(op) && one_scale)});
  const Term inputs[] = {arrange_data(op, op.input(layer.data_index)), weights, op.optional_input(layer.bias_index)};
  return emit(quantized_form(layer.graph_op), inputs, attributes);
}

DynamicRule hybrid_rule(const Operator& op, const Quantization& weights) {
  constexpr int kFullyConnectedField = 3;
  constexpr int kBatchMatMulField = 2;
  bool asymmetric = true;
  if (is_product(op))
    asymmetric = op.options.flag(op.type == "BATCH_MATMUL" ? kBatchMatMulField : kFullyConnectedField);
  if (op.type == "CONV_2D") {
    asymmetric = std::ranges::any_of(weights.scales, [&](float scale) { return scale != weights.scales[0]; });
  }
  return asymmetric ? DynamicRule::kAsymmetric : DynamicRule::kSymmetric;
}

/// Float activations with 8-bit weights: each image or row is quantized by its own range.
Term hybrid_layer(const Operator& op, const Layer& layer, Term weights, Attributes attributes) {
  // The first hybrid models declared their signed weights as uint8. No hybrid kernel reads a zero point.
  const auto symmetric = std::make_shared<Quantization>(*op.input_info(layer.weights_index).quantization);
  std::ranges::fill(symmetric->zero_points, 0);
  attributes.set({attr::weights, QuantizationPtr(symmetric)});
  if (weights.type() == ElementType::kUint8) {
    weights = emit(ops::Cast, {weights}, {{attr::to, ElementType::kInt8}});
  }
  const DynamicRule rule = hybrid_rule(op, *symmetric);
  const Term reals[] = {arrange_data(op, op.input(layer.data_index))};
  const std::vector<Term> stored =
      emit_outputs(ops::DynamicQuantize, reals, 3, {{attr::rule, rule}, {attr::axis, is_product(op) ? -1 : 1}});
  const Term inputs[] = {stored[0], weights, op.optional_real(layer.bias_index), stored[1],
                         rule == DynamicRule::kSymmetric ? Term{} : stored[2]};
  return emit(quantized_form(layer.graph_op), inputs, attributes);
}

bool map_layer(const Operator& op, OpRef) {
  const Layer layer = layer_of(op);
  const TensorInfo& data = op.input_info(layer.data_index);
  const TensorInfo& weights = op.input_info(layer.weights_index);
  const bool hybrid = data.type == ElementType::kFloat32 && op.output_info().type == ElementType::kFloat32;
  const bool integer = is_activation(data) && is_activation(op.output_info()) && layer.activation != Activation::kTanh;
  if (!has_channel_scales(op, weights) || !(integer || (hybrid && size_of(weights.type) == 1))) return false;

  const bool is_tanh = layer.activation == Activation::kTanh;
  Attributes attributes = with_result(op, layer.attributes, layer.activation);
  attributes.set({attr::weights, weights.quantization});
  const Term arranged = arrange_weights(op, op.input(layer.weights_index));
  const Term result = (hybrid ? hybrid_layer : integer_layer)(op, layer, arranged, std::move(attributes));
  op.set_output(arrange_result(op, is_tanh ? op.activate(result, layer.activation) : result));
  return true;
}

bool map_lstm(const Operator& op, OpRef) { return map_integer_lstm(op); }

struct QuantizedMapping {
  std::string_view type;
  bool (*map)(const Operator& op, OpRef graph_op);
  OpRef graph_op = {};
};

constexpr QuantizedMapping kMappings[] = {
    {"ADD", map_arithmetic, ops::QuantizedAdd},
    {"AVERAGE_POOL_2D", map_average_pool, ops::QuantizedAveragePool},
    {"BATCH_MATMUL", map_layer},
    {"CONCATENATION", map_concatenation, ops::Concat},
    {"CONV_2D", map_layer},
    {"DEPTHWISE_CONV_2D", map_layer},
    {"EQUAL", map_comparison, ops::Equal},
    {"FULLY_CONNECTED", map_layer},
    {"GREATER", map_comparison, ops::Greater},
    {"GREATER_EQUAL", map_comparison, ops::GreaterOrEqual},
    {"L2_NORMALIZATION", map_l2_norm, ops::QuantizedL2Norm},
    {"LESS", map_comparison, ops::Less},
    {"LESS_EQUAL", map_comparison, ops::LessOrEqual},
    {"MAXIMUM", map_extreme, ops::Max},
    {"MAX_POOL_2D", map_max_pool, ops::MaxPool},
    {"MEAN", map_reduction, ops::QuantizedMean},
    {"MINIMUM", map_extreme, ops::Min},
    {"MUL", map_arithmetic, ops::QuantizedMul},
    {"NOT_EQUAL", map_comparison, ops::Equal},
    {"PRELU", map_arithmetic, ops::QuantizedPRelu},
    {"QUANTIZE", map_quantize, ops::Requantize},
    {"RESIZE_BILINEAR", map_resize, ops::QuantizedResize},
    {"SOFTMAX", map_softmax, ops::QuantizedSoftmax},
    {"SQUARED_DIFFERENCE", map_byte_arithmetic, ops::QuantizedSquaredDifference},
    {"SUB", map_arithmetic, ops::QuantizedSub},
    {"SUM", map_reduction, ops::QuantizedSum},
    {"TRANSPOSE_CONV", map_layer},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", map_lstm},
};

/// The general forms, for a scale along an axis.
Term convert_per_axis(TermBuilder& builder, OpRef graph_op, Term value, const TensorInfo& info) {
  const Quantization& quantization = *info.quantization;
  const Shape shape{static_cast<int64_t>(quantization.scales.size())};
  const Term scales = builder.constant(Tensor::copy_of(ElementType::kFloat32, shape, quantization.scales.data()));
  const Tensor zero_points = Tensor::allocate(size_of(info.type) > 4 ? ElementType::kInt32 : info.type, shape);
  for (size_t i = 0; i < quantization.scales.size(); ++i) zero_points.set_int(i, quantization.zero_points[i]);
  return emit(graph_op, {value, scales, builder.constant(zero_points)},
              {{attr::scale_axis, quantization.axis}, {attr::rounding, Rounding::kFixedPoint}});
}

}  // namespace

QuantizationPtr checked_quantization(const TensorInfo& info, std::vector<float> scales,
                                     const std::vector<int64_t>& zero_points, int axis) {
  return lanewise::checked_quantization(info.name, info.type, &info.shape, std::move(scales), zero_points, axis);
}

Term dequantize(TermBuilder& builder, Term stored, const TensorInfo& info) {
  if (info.type == ElementType::kInt64) stored = emit(ops::Cast, {stored}, {{attr::to, ElementType::kInt32}});
  const ConstantPtr& constant = stored.value().constant;
  if (constant && constant->bytes() > Constant::kSmallBytes) {
    return emit(ops::DequantizeWeights, {stored}, {{attr::input, info.quantization}});
  }
  if (info.quantization->is_per_axis()) return convert_per_axis(builder, ops::DequantizeLinear, stored, info);
  return emit(ops::Dequantize, {stored}, {{attr::input, info.quantization}});
}

Term quantize(TermBuilder& builder, Term real, const TensorInfo& info) {
  if (info.quantization->is_per_axis()) return convert_per_axis(builder, ops::QuantizeLinear, real, info);
  return emit(ops::Quantize, {real},
              {{attr::to, info.type}, {attr::output, info.quantization}, {attr::rounding, Rounding::kFixedPoint}});
}

bool map_quantized(const Operator& op) {
  for (const QuantizedMapping& mapping : kMappings) {
    if (mapping.type == op.type) return mapping.map(op, mapping.graph_op);
  }
  if (op.input_count() != 1 || op.output_count() != 1 || !has_activations(op, 1)) return false;
  const Tensor table = unary_table(op);
  if (table) op.set_output(look_up(op.input(0), table));
  return static_cast<bool>(table);
}

}  // namespace lanewise::tflite

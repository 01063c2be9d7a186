#include "formats/onnx/quantized.h"

#include "formats/onnx/narrow_types.h"
#include "formats/onnx/windows.h"
#include "ops/quantized/ops.h"
#include "quant/dynamic_range.h"

// The QLinear operators here are spelled as the float operator between Dequantize and Quantize, which is their
// definition. `fuse_quantized` makes integer operators of them, as it does for a QDQ graph.

namespace lanewise::onnx {
namespace {

using enum ElementType;

constexpr int64_t kFloatCode = 1;

Scaling linear_scaling(SourceNode& node) {
  Scaling scaling{node.input(1), node.optional(2), node.integer("axis", 1), node.integer("block_size", 0)};
  if (scaling.block_size < 0) fail(ErrorCode::kModelInvalid, "block_size is ", scaling.block_size);
  return scaling;
}

/// A scale or a zero point, shaped to broadcast over `x`.
Term spread(const Term& numbers, const Term& x, const Scaling& scaling) {
  if (!numbers || numbers.rank() == 0) return numbers;
  if (scaling.block_size == 0) return numbers.dim(0) == 1 ? to_scalar(numbers) : along_axis(numbers, x, scaling.axis);
  const Term blocks = count_to(dim_of(x, scaling.axis)) / x.integer(scaling.block_size);
  return emit(ops::Gather, {numbers, blocks}, {{attr::axis, scaling.axis}});
}

Term convert_quantize(SourceNode& node) {
  const Attributes rounding = node.copy({attr::saturate});
  const int64_t precision = node.integer("precision", 0);
  if (precision != 0 && precision != kFloatCode) fail(ErrorCode::kUnsupported, "its precision must be float32");
  const int64_t code = node.integer("output_dtype", 0);
  const Scaling scaling = linear_scaling(node);
  const DataType to = scaling.zero_point ? scaling.zero_point.data_type()
                      : code == 0        ? DataType{kUint8}
                                         : data_type_of(code);
  if (!minifloat_of(to.narrow)) return scaling.quantize(node.input(), to);
  const Term x = cast(node.input(), kFloat32);
  return narrowed(add_optional(x / spread(scaling.scale, x, scaling), spread(scaling.zero_point, x, scaling)), to,
                  rounding);
}

Term convert_dequantize(SourceNode& node) {
  const Term& x = node.input();
  const Scaling scaling = linear_scaling(node);
  const auto minifloats = [&] {
    return (scaling.zero_point ? x - spread(scaling.zero_point, x, scaling) : x) * spread(scaling.scale, x, scaling);
  };
  Term real = minifloat_of(x.narrow) ? minifloats() : scaling.dequantize(x);
  const int64_t code = node.integer("output_dtype", 0);
  real.narrow = code == 0 ? node.input(1).narrow : data_type_of(code).narrow;
  if (real.narrow == Narrow::kE8m0) real.narrow = Narrow::kNone;
  return real;
}

Term convert_dynamic_quantize(SourceNode& node) {
  return node.set_outputs(
      emit_outputs(ops::DynamicQuantize, {node.input()}, 3, {{attr::rule, DynamicRule::kUnsigned}}));
}

/// The real values of the input at `index`, which its scale and zero point follow.
Term real_input(const SourceNode& node, size_t index) {
  return Scaling::at(node, index + 1).dequantize(node.input(index));
}

/// Quantizes the result by the inputs at `scale_index` and after it.
Term stored_result(const SourceNode& node, const Term& real, size_t scale_index, size_t like = 0) {
  return Scaling::at(node, scale_index).quantize(real, node.input(like).data_type());
}

Term convert_arithmetic(SourceNode& node) {
  return stored_result(
      node, emit(node.is("QLinearAdd") ? ops::Add : ops::Mul, {real_input(node, 0), real_input(node, 3)}), 6);
}

Term convert_sigmoid(SourceNode& node) { return stored_result(node, emit(ops::Sigmoid, {real_input(node, 0)}), 3); }

Term convert_leaky_relu(SourceNode& node) {
  const Term x = real_input(node, 0);
  return stored_result(node, emit(ops::PRelu, {x, x.scalar(node.real("alpha", 0.01))}), 3);
}

Term convert_softmax(SourceNode& node) {
  const Term x = real_input(node, 0);
  const int64_t axis = node.integer("axis", -1);
  if (node.integer("opset") >= 13 || axis == -1)
    return stored_result(node, emit(ops::Softmax, {x}, {{attr::line_axis, axis}}), 3);
  return stored_result(
      node, reshape(emit(ops::Softmax, {emit(ops::Flatten, {x}, {{attr::flatten_axis, axis}})}), {dims_of(x)}), 3);
}

Term convert_where(SourceNode& node) {
  const auto requantized = [&](size_t index) { return stored_result(node, real_input(node, index), 7, 1); };
  return where(node.input(), requantized(1), requantized(4));
}

Term convert_concat(SourceNode& node) {
  constexpr size_t kFirstPart = 2;
  std::vector<Term> parts;
  for (size_t i = kFirstPart; i < node.inputs().size(); i += 3) {
    parts.push_back(stored_result(node, real_input(node, i), 0, kFirstPart));
  }
  return emit_outputs(ops::Concat, parts, 1, {{attr::axis, node.integer("axis")}})[0];
}

/// Unlike AveragePool, this pool also counts what `ceil_mode` adds past the padding, so that becomes padding too.
Attributes average_pool_attributes(SourceNode& node) {
  Attributes attributes = pool_attributes(node);
  if (!attributes[attr::ceil_mode] || !attributes[attr::count_include_pad]) return attributes;
  const Ints kernel = attributes[attr::kernel];
  const Ints strides = attributes[attr::strides];
  std::vector<int64_t> pads(attributes[attr::pads].begin(), attributes[attr::pads].end());
  if (pads.empty()) pads.resize(2 * kernel.size());
  if (strides.size() != kernel.size() || pads.size() != 2 * kernel.size()) return attributes;
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    int64_t& end = pads[kernel.size() + axis];
    if (end < 0 || strides[axis] < 1 || kernel[axis] <= end) return attributes;
    end += std::min(strides[axis], kernel[axis] - end) - 1;
  }
  attributes.set({attr::pads, pads});
  attributes.set({attr::ceil_mode, false});
  return attributes;
}

Term convert_average_pool(SourceNode& node) {
  const int rank = Shape(node.ints("kernel_shape")).rank() + 2;
  const bool is_last = node.flag("channels_last");
  const Term x = real_input(node, 0);
  const Term y = emit(ops::AveragePool, {is_last ? x : channels_last(x, rank)}, average_pool_attributes(node));
  return stored_result(node, is_last ? y : channels_first(y, rank), 3);
}

Term convert_global_average_pool(SourceNode& node) {
  const Term x = real_input(node, 0);
  const Term axes = node.flag("channels_last") ? slice(axes_from(x, 1), 0, 0, -1) : axes_from(x, 2);
  return stored_result(node, reduce(ops::ReduceMean, x, axes), 3);
}

Term convert_mean(SourceNode& node) {
  const Term x = real_input(node, 0);
  return stored_result(node, reduce(ops::ReduceMean, x, x.ints(node.ints("axes")), node.integer("keepdims", 1) != 0),
                       3);
}

Term convert_channels_last_max_pool(SourceNode& node) {
  return emit(ops::MaxPool, {node.input()}, pool_attributes(node));
}

Term convert_gemm(SourceNode& node) {
  const bool transpose_b = node.flag("transB");
  const double alpha = node.real("alpha", 1);
  const Term a = node.flag("transA") ? transpose(real_input(node, 0), {1, 0}) : real_input(node, 0);
  const Term b = Scaling::at(node, 4, transpose_b ? 0 : 1).dequantize(node.input(3));
  Term y = emit(ops::MatMul, {a, b}, {{attr::transpose_b, transpose_b}}) * alpha;
  if (node.optional(6)) y = y + cast(node.input(6), kFloat32) * (node.input(1) * node.input(4) * alpha);
  return node.optional(7) ? stored_result(node, y, 7) : y;
}

Term convert_attention(SourceNode& node) {
  enum Input : uint8_t { kTokens, kWeights, kBias, kTokenScale, kWeightScale, kMask, kTokenZero, kWeightZero, kPast };
  return convert_as(node, "com.microsoft.Attention",
                    {Scaling{node.input(kTokenScale), node.optional(kTokenZero)}.dequantize(node.input(kTokens)),
                     Scaling{node.input(kWeightScale), node.optional(kWeightZero)}.dequantize(node.input(kWeights)),
                     node.input(kBias), node.optional(kMask), node.optional(kPast)});
}

Term convert_embedding(SourceNode& node) {
  // The two lists of indices, five quantized tensors and the mask; then the five scales, and the five zero points.
  constexpr size_t kFirstTensor = 2;
  constexpr size_t kTensorCount = 5;
  constexpr size_t kFirstScale = 8;
  std::vector<Term> inputs;
  for (size_t i = 0; i < kFirstScale; ++i) inputs.push_back(node.optional(i));
  for (size_t i = 0; i < kTensorCount; ++i) {
    Term& tensor = inputs[kFirstTensor + i];
    if (!tensor) continue;
    tensor = Scaling{node.input(kFirstScale + i), node.optional(kFirstScale + kTensorCount + i)}.dequantize(tensor);
  }
  return convert_as(node, "com.microsoft.EmbedLayerNormalization", std::move(inputs));
}

constexpr Converter kConverters[] = {
    {"DequantizeLinear", convert_dequantize},
    {"DynamicQuantizeLinear", convert_dynamic_quantize},
    {"QuantizeLinear", convert_quantize},
    {"com.microsoft.DequantizeLinear", convert_dequantize},
    {"com.microsoft.NhwcMaxPool", convert_channels_last_max_pool},
    {"com.microsoft.QAttention", convert_attention},
    {"com.microsoft.QEmbedLayerNormalization", convert_embedding},
    {"com.microsoft.QGemm", convert_gemm},
    {"com.microsoft.QLinearAdd", convert_arithmetic},
    {"com.microsoft.QLinearAveragePool", convert_average_pool},
    {"com.microsoft.QLinearConcat", convert_concat},
    {"com.microsoft.QLinearGlobalAveragePool", convert_global_average_pool},
    {"com.microsoft.QLinearLeakyRelu", convert_leaky_relu},
    {"com.microsoft.QLinearMul", convert_arithmetic},
    {"com.microsoft.QLinearReduceMean", convert_mean},
    {"com.microsoft.QLinearSigmoid", convert_sigmoid},
    {"com.microsoft.QLinearSoftmax", convert_softmax},
    {"com.microsoft.QLinearWhere", convert_where},
    {"com.microsoft.QuantizeLinear", convert_quantize},
};

/// The name under which a fault in a tensor's scaling is reported.
std::string_view name_for(const Term& tensor, const Term& scale) {
  return tensor.value().name.empty() && scale ? scale.value().name : tensor.value().name;
}

/// For QuantizeLinear and DequantizeLinear. Numbers that are known ride along as `role`, to describe a port.
Attributes general_attributes(const Scaling& scaling, const Key<QuantizationPtr>& role, const QuantizationPtr& known) {
  if (known) return {{attr::scale_axis, known->axis}, {role, known}};
  return {{attr::scale_axis, scaling.axis}, {attr::block_size, scaling.block_size}};
}

}  // namespace

std::span<const Converter> quantized_converters() { return kConverters; }

Scaling Scaling::at(const SourceNode& node, size_t first, int64_t axis) {
  return {node.input(first), node.optional(first + 1), axis};
}

QuantizationPtr Scaling::known(const Term& tensor, ElementType type) const {
  if (zero_point && zero_point.type() != type) {
    fail(ErrorCode::kModelInvalid, "the zero point of ", Quoted{name_for(tensor, scale)}, " is ", zero_point.type(),
         ", but must be ", type);
  }
  if (scale && scale.type() != kFloat32) fail(ErrorCode::kUnsupported, "its scale is ", scale.type(), ", not a float");
  if ((scale && !scale.value().constant) || (zero_point && !zero_point.value().constant)) return nullptr;
  const std::vector<int64_t> zeros =
      zero_point ? zero_point.value().constant->load().to_ints() : std::vector<int64_t>{};
  std::vector<float> scales(std::max<size_t>(zeros.size(), 1), 1);
  if (scale) {
    const Tensor given = scale.value().constant->load();
    scales.assign(given.as<float>(), given.as<float>() + given.count());
  }
  // Without a zero point for each, the scales would not tell that there are several channels.
  if (scales.size() == 1 && zeros.size() > 1) scales.resize(zeros.size(), scales[0]);

  const Term& listed = scale && scale.rank() > 0 ? scale : zero_point;
  const bool is_list = scales.size() == 1 || (block_size == 0 && listed.rank() == 1);
  const std::optional<Shape>& shape = tensor.value().shape;
  // Blocked scales are checked as numbers here, and against the shape by the operator.
  const QuantizationPtr checked = checked_quantization(
      name_for(tensor, scale), type, is_list && shape ? &*shape : nullptr, std::move(scales), zeros, axis);
  return is_list ? checked : nullptr;
}

Term Scaling::dequantize(const Term& stored) const {
  const QuantizationPtr quantization = known(stored, stored.type());
  if (quantization && stored.value().constant && size_of(stored.type()) <= 2) {
    return emit(ops::DequantizeWeights, {stored}, {{attr::input, quantization}});
  }
  if (quantization && !quantization->is_per_axis())
    return emit(ops::Dequantize, {stored}, {{attr::input, quantization}});
  return emit(ops::DequantizeLinear, {stored, scale, zero_point}, general_attributes(*this, attr::input, quantization));
}

Term Scaling::quantize(const Term& real, DataType fallback) const {
  const DataType to = zero_point ? zero_point.data_type() : fallback;
  const QuantizationPtr quantization = known(real, to.element);
  const Term x = real.type() == kFloat32 ? real : cast(real, kFloat32);
  const bool is_plain = quantization && !quantization->is_per_axis();
  Attributes attributes =
      is_plain ? Attributes{{attr::output, quantization}} : general_attributes(*this, attr::output, quantization);
  attributes.set({attr::to, to.element});
  Term stored =
      is_plain ? emit(ops::Quantize, {x}, attributes) : emit(ops::QuantizeLinear, {x, scale, zero_point}, attributes);
  if (to.is_small_integer()) {
    const double lowest = lowest_of(to.narrow);
    stored = emit(ops::Min, {emit(ops::Max, {stored, stored.scalar(lowest)}),
                             stored.scalar(lowest + (1 << stored_bits(to.narrow)) - 1)});
  }
  stored.narrow = to.narrow;
  return stored;
}

}  // namespace lanewise::onnx

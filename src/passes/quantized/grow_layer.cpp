#include <algorithm>
#include <cmath>

#include "ops/quantized/ops.h"
#include "passes/quantized/rules.h"

namespace lanewise::quantized {
namespace {

enum Input : uint8_t { kData, kWeights, kBias, kScales, kZeroPoints, kInputCount };

/// A product with more keeps its scales and bias apart, so that a declared size alone allocates nothing large.
constexpr int64_t kMaxChannels = 1 << 20;

/// The axis of a product's weights that holds its output channels, or -1 for a vector or an unknown rank.
int channel_axis(const Node& product, const Value& weights) {
  if (weights.rank() < 2) return -1;
  if (!product.is(ops::MatMul) && !product.is(ops::QuantizedMatMul)) return 0;
  return weights.rank() - (product.attributes[attr::transpose_b] ? 2 : 1);
}

/// The constant behind a value, also when that is still quantized.
ValueId as_constant(Rewriter& rewriter, ValueId value) {
  const Node* weights = rewriter.producer_of(value, ops::DequantizeWeights);
  return weights ? real_weights(rewriter, *weights) : value;
}

/// The DequantizeLinear behind `real`, if it has one scale, which is then known only in the run.
const Node* scaled_in_run(const Rewriter& rewriter, ValueId real) {
  const Node* node = rewriter.producer_of(real, ops::DequantizeLinear);
  if (!node) return nullptr;
  const Value& scale = rewriter[node->inputs[1]];
  const bool types_agree =
      node->input(2) == kNoValue || rewriter[node->inputs[2]].type == rewriter[node->inputs[0]].type;
  return scale.is_static() && scale.shape->count() == 1 && types_agree ? node : nullptr;
}

bool start_product(Rewriter& rewriter, const Node& node) {
  const Node* run = scaled_in_run(rewriter, node.inputs[kData]);
  const std::optional<Stored> data =
      run ? Stored{run->inputs[0], per_tensor(1, 0)} : Stored::per_tensor_behind(rewriter, node.inputs[kData]);
  const std::optional<Stored> weights = Stored::behind(rewriter, node.inputs[kWeights]);
  // Wider operands have no tuned integer kernels, and a float product is as exact as ONNX asks.
  if (!data || !weights || size_of(rewriter[data->value].type) > 1 || size_of(rewriter[weights->value].type) > 1) {
    return false;
  }
  const Quantization& scales = *weights->quantization;
  if (scales.is_per_axis() && scales.axis != channel_axis(node, rewriter[weights->value])) return false;
  Attributes attributes = node.attributes;
  attributes.set({attr::input, data->quantization});
  attributes.set({attr::weights, weights->quantization});
  attributes.set({attr::to, ElementType::kFloat32});
  std::vector<ValueId> inputs{data->value, weights->value, as_constant(rewriter, node.input(kBias))};
  if (run) inputs.insert(inputs.end(), run->inputs.begin() + 1, run->inputs.end());
  return rewriter.replace(node, rewriter.add(quantized_form(node.type), inputs, attributes));
}

/// An editable copy of an integer product that only one node uses, perhaps through a Transpose.
class GrowingLayer {
 public:
  static std::optional<GrowingLayer> behind(Rewriter& rewriter, ValueId value, ElementType type) {
    const Node* transpose = rewriter.sole_producer(value, ops::Transpose);
    const ValueId result = transpose ? transpose->inputs[0] : value;
    const Node* node = rewriter.producer(result);
    if (!node || !is_integer_layer(*node) || rewriter.uses(result) != 1 || rewriter[result].type != type) {
      return std::nullopt;
    }
    return GrowingLayer(rewriter, *node, transpose);
  }

  std::vector<ValueId> inputs;
  Attributes attributes;

  bool is_clamped() const { return attributes.has(attr::min) || attributes.has(attr::max); }
  bool has_bias() const { return inputs[kBias] != kNoValue; }
  /// An int32 bias is part of the sum.
  bool ends_in_sum() const {
    return (!has_bias() || rewriter_[inputs[kBias]].type == ElementType::kInt32) && !is_clamped();
  }

  /// Whether broadcasting against `value` leaves the result's shape as it is, given that it has one number.
  bool keeps_rank(const Value& value) const { return value.rank() == 0 || (value.rank() > 0 && value.rank() <= rank_); }

  /// Whether `value` has one number for each channel, and broadcasts only along those.
  bool spans_channels(const Value& value) const {
    const int axis = value.rank() - 1 - axes_after_channels_;
    return value.is_static() && (value.rank() == 1 || value.rank() <= rank_) && axis >= 0 &&
           value.shape->count() == channels_ && (*value.shape)[axis] == channels_;
  }

  /// The numbers of a constant that broadcasts only along the channels, one for each channel. Empty for any other.
  std::vector<float> channel_numbers(ValueId id) const {
    const Value& value = rewriter_[id];
    if (!value.constant || channels_ < 1 || (value.rank() > 1 && value.rank() > rank_)) return {};
    const int64_t count = value.shape->count();
    if (count != 1 && !spans_channels(value)) return {};
    const Tensor tensor = value.constant->load();
    std::vector<float> numbers(channels_);
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = tensor.as<float>()[count == 1 ? 0 : i];
    return numbers;
  }

  bool replace(const Node& user) const {
    rewriter_.set_origin(node_.name, node_.origin);
    const ValueId result[] = {rewriter_.add(node_.type, inputs, attributes)};
    return rewriter_.replace(user,
                             transpose_ ? rewriter_.add(ops::Transpose, result, transpose_->attributes) : result[0]);
  }

 private:
  GrowingLayer(Rewriter& rewriter, const Node& node, const Node* transpose)
      : inputs(node.inputs),
        attributes(node.attributes),
        rewriter_(rewriter),
        node_(node),
        transpose_(transpose),
        rank_(rewriter[node.outputs[0]].rank()) {
    inputs.resize(kInputCount, kNoValue);
    const Value& weights = rewriter[inputs[kWeights]];
    const int axis = channel_axis(node, weights);
    if (axis >= 0 && (*weights.shape)[axis] <= kMaxChannels) channels_ = (*weights.shape)[axis];
    if (!transpose) return;
    const std::span<const int64_t> order = transpose->attributes[attr::perm];
    const auto last = std::ranges::find(order, static_cast<int64_t>(order.size()) - 1);
    if (last == order.end()) channels_ = kUnknownDim;
    axes_after_channels_ = static_cast<int>(order.end() - last) - 1;
  }

  Rewriter& rewriter_;
  const Node& node_;
  const Node* transpose_;
  int rank_;
  int64_t channels_ = kUnknownDim;
  int axes_after_channels_ = 0;
};

/// The floats that an int16 operand was cast from, as the importer centres one whose zero point comes from the run.
ValueId centered_reals(Rewriter& rewriter, ValueId operand) {
  const Node* cast = rewriter.producer_of(operand, ops::Cast);
  return cast && cast->attributes[attr::exact] ? cast->inputs[0] : kNoValue;
}

bool absorb_cast(Rewriter& rewriter, const Node& node) {
  std::optional<GrowingLayer> product = GrowingLayer::behind(rewriter, node.inputs[0], ElementType::kInt32);
  if (!product || !product->ends_in_sum() || rewriter[node.outputs[0]].type != ElementType::kFloat32) return false;
  const ValueId a = centered_reals(rewriter, product->inputs[kData]);
  const ValueId b = centered_reals(rewriter, product->inputs[kWeights]);
  if (a != kNoValue && b != kNoValue && !product->has_bias() &&
      rewriter.producer_of(node.inputs[0], ops::QuantizedMatMul)) {
    return rewriter.replace(node, rewriter.add(ops::MatMul, {a, b}));
  }
  // An int32 result is the plain sum, whatever the operands' scales.
  for (const Key<QuantizationPtr>* key : {&attr::input, &attr::weights}) {
    if (!product->attributes.has(*key)) continue;
    const auto unscaled = std::make_shared<Quantization>(*product->attributes[*key]);
    std::ranges::fill(unscaled->scales, 1.0F);
    product->attributes.set({*key, QuantizationPtr(unscaled)});
  }
  product->attributes.set({attr::to, ElementType::kFloat32});
  return product->replace(node);
}

/// Takes in a factor that is a constant, or one number from the run.
bool absorb_factor(const Rewriter& rewriter, GrowingLayer& product, ValueId factor) {
  const Value& value = rewriter[factor];
  if (!value.constant) {
    const bool fits = value.is_static() && value.shape->count() == 1 && product.keeps_rank(value);
    if (!fits || product.inputs[kScales] != kNoValue) return false;
    product.inputs[kScales] = factor;
    return true;
  }
  const std::vector<float> factors = product.channel_numbers(factor);
  if (factors.empty() || !std::ranges::all_of(factors, [](float x) { return std::isfinite(x) && x >= 0; }))
    return false;
  const Quantization& old = *product.attributes[attr::weights];
  const auto scaled = std::make_shared<Quantization>();
  for (size_t channel = 0; channel < factors.size(); ++channel) {
    const size_t index = old.scales.size() == factors.size() ? channel : 0;
    scaled->scales.push_back(old.scales[index] * factors[channel]);
    scaled->zero_points.push_back(old.zero_points[index]);
  }
  product.attributes.set({attr::weights, QuantizationPtr(scaled)});
  return true;
}

bool absorb_scale(Rewriter& rewriter, const Node& node, GrowingLayer& product, ValueId scale) {
  const Node* pair = rewriter.producer_of(scale, ops::Mul);
  if (pair && (rewriter[pair->inputs[0]].constant || rewriter[pair->inputs[1]].constant)) {
    return absorb_factor(rewriter, product, pair->inputs[0]) && absorb_factor(rewriter, product, pair->inputs[1]) &&
           product.replace(node);
  }
  return absorb_factor(rewriter, product, scale) && product.replace(node);
}

bool absorb_bias(Rewriter& rewriter, const Node& node, GrowingLayer& product, ValueId addend) {
  const std::vector<float> bias = product.channel_numbers(as_constant(rewriter, addend));
  if (bias.empty() || product.has_bias()) return false;
  product.inputs[kBias] =
      rewriter.constant(Tensor::copy_of(ElementType::kFloat32, {static_cast<int64_t>(bias.size())}, bias.data()));
  return product.replace(node);
}

/// ONNX Runtime's dynamic quantization adds a convolution's bias to its int32 sums, after scaling it in the run.
bool absorb_integer_bias(Rewriter& rewriter, const Node& node) {
  for (size_t side = 0; side < 2; ++side) {
    std::optional<GrowingLayer> product = GrowingLayer::behind(rewriter, node.inputs[side], ElementType::kInt32);
    const ValueId bias = node.inputs[1 - side];
    if (!product || product->has_bias() || product->is_clamped() || !product->spans_channels(rewriter[bias])) continue;
    // Wider operands may still become a float product.
    if (size_of(rewriter[product->inputs[kData]].type) > 1) continue;
    product->inputs[kBias] = bias;
    return product->replace(node);
  }
  return false;
}

bool absorb_arithmetic(Rewriter& rewriter, const Node& node) {
  for (size_t side = 0; side < 2; ++side) {
    std::optional<GrowingLayer> product = GrowingLayer::behind(rewriter, node.inputs[side], ElementType::kFloat32);
    if (!product || !product->ends_in_sum()) continue;
    if ((node.is(ops::Mul) ? absorb_scale : absorb_bias)(rewriter, node, *product, node.inputs[1 - side])) return true;
  }
  return false;
}

bool absorb_clip(Rewriter& rewriter, const Node& node) {
  std::optional<GrowingLayer> product = GrowingLayer::behind(rewriter, node.inputs[0], ElementType::kFloat32);
  if (!product || product->is_clamped()) return false;
  Bounds::of(node.attributes).put_before(product->attributes);
  return product->replace(node);
}

}  // namespace

bool grow_layer(Rewriter& rewriter, const Node& node) {
  if (node.has(kLayer) && !node.has(kQuantized)) return start_product(rewriter, node);
  if (node.is(ops::Cast)) return absorb_cast(rewriter, node);
  if (node.is(ops::Add) && absorb_integer_bias(rewriter, node)) return true;
  if (node.is(ops::Mul) || node.is(ops::Add)) return absorb_arithmetic(rewriter, node);
  return node.is(ops::Clip) && absorb_clip(rewriter, node);
}

}  // namespace lanewise::quantized

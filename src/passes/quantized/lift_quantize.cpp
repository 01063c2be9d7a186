#include <algorithm>
#include <cmath>

#include "ops/quantized/ops.h"
#include "ops/quantized/parameters.h"
#include "passes/quantized/rules.h"
#include "quant/table.h"

namespace lanewise::quantized {
namespace {

/// How many nodes one Quantize may pass, and how many one table may replace.
constexpr int kMaxDepth = 16;
constexpr int kMaxTabulatedNodes = 32;

/// Evaluates, for all 256 stored values, an expression of one dequantized tensor and scalars.
class Tabulation {
 public:
  explicit Tabulation(Rewriter& rewriter) : rewriter_(rewriter) {}

  /// A Lookup that gives `real` quantized as `result` says, or `kNoValue` when it is no such expression.
  ValueId look_up(ValueId real, const Attributes& result) {
    const ValueId reals[] = {evaluate(real)};
    if (reals[0] == kNoValue || source_ == kNoValue || scalar_rank_ > std::max(rewriter_[source_].rank(), 0)) {
      return kNoValue;
    }
    const ConstantPtr table = rewriter_[rewriter_.add(ops::Quantize, reals, result)].constant;
    return table ? rewriter_.add(ops::Lookup, {source_}, {{attr::table, table->load()}}) : kNoValue;
  }

 private:
  ValueId evaluate(ValueId id) {
    const Node* node = rewriter_.producer(id);
    const Value& value = rewriter_[id];
    const bool is_weight = node && node->is(ops::DequantizeWeights);
    if (value.constant || is_weight) {
      if (value.shape->count() != 1) return kNoValue;
      scalar_rank_ = std::max(scalar_rank_, value.rank());
      return is_weight ? real_weights(rewriter_, *node) : id;
    }
    if (!node || !node->has(kElementwise) || node->outputs.size() != 1 || --budget_ < 0) return kNoValue;
    std::vector<ValueId> inputs = node->inputs;
    for (ValueId& input : inputs) {
      input = node->is(ops::Dequantize) ? every_value(input) : evaluate(input);
      if (input == kNoValue) return kNoValue;
    }
    return rewriter_.add_with_outputs(*node->op, inputs, 1, node->attributes)[0];
  }

  ValueId every_value(ValueId stored) {
    if (size_of(rewriter_[stored].type) != 1 || (source_ != kNoValue && source_ != stored)) return kNoValue;
    source_ = stored;
    return rewriter_.constant(all_stored_values(rewriter_[stored].type));
  }

  Rewriter& rewriter_;
  ValueId source_ = kNoValue;
  int scalar_rank_ = 0;
  int budget_ = kMaxTabulatedNodes;
};

/// Finds the cheapest way to the stored form of a float value, for one set of Quantize's attributes.
class Lifter {
 public:
  Lifter(Rewriter& rewriter, Attributes result, int depth)
      : rewriter_(rewriter), result_(std::move(result)), output_(QuantizedOutput::of(result_)), depth_(depth) {}

  ValueId stored(ValueId real) const {
    const ValueId fused = fuse(real);
    const ValueId inputs[] = {real};
    return fused != kNoValue ? fused : rewriter_.add(ops::Quantize, inputs, result_);
  }

  /// `kNoValue` when nothing is better than a Quantize node.
  ValueId fuse(ValueId real) const {
    const Node* node = rewriter_.producer(real);
    if (!node || depth_ > kMaxDepth) return kNoValue;
    if (const std::optional<Stored> source = Stored::per_tensor_behind(rewriter_, real)) {
      if (is_unchanged(*source)) return source->value;
      if (may_fuse()) return integer_op(ops::Requantize, *node, {source->value}, source->quantization);
    }
    const ValueId fused = rewriter_.uses(real) == 1 ? pass(*node) : kNoValue;
    return fused != kNoValue ? fused : Tabulation(rewriter_).look_up(real, result_);
  }

 private:
  bool may_fuse() const { return output_.rounding == Rounding::kNearestEven; }

  bool is_unchanged(const Stored& source) const {
    const StoredRange whole = StoredRange::of(output_.type);
    return rewriter_[source.value].type == output_.type && output_.affine.scale > 0 &&
           *source.quantization == *result_[attr::output] && output_.range.min == whole.min &&
           output_.range.max == whole.max;
  }

  ValueId pass(const Node& node) const {
    if (node.is(ops::Clip)) return after_clamp(node).fuse(node.inputs[0]);
    const bool keeps_all = node.has(kView) || node.is(ops::Transpose) || node.is(ops::Concat) || node.is(ops::Pad);
    if (keeps_all || (node.is(ops::Resize) && moves_elements(node)) ||
        (node.is(ops::MaxPool) && node.outputs.size() == 1)) {
      return move_stored(node);
    }
    if (!may_fuse() || size_of(output_.type) > 2) return kNoValue;
    return is_integer_layer(node) ? after_clamp(node).finish_product(node) : join_arithmetic(node);
  }

  Lifter after_clamp(const Node& node) const {
    Attributes result = result_;
    Bounds::of(node.attributes).put_before(result);
    return {rewriter_, std::move(result), depth_ + 1};
  }

  ValueId move_stored(const Node& node) const {
    const Lifter earlier(rewriter_, result_, depth_ + 1);
    std::vector<ValueId> inputs = node.inputs;
    for (size_t i = 0; i < (node.is(ops::Concat) ? inputs.size() : 1); ++i) inputs[i] = earlier.stored(inputs[i]);
    if (node.is(ops::Pad)) {
      constexpr size_t kValue = 2;
      inputs.resize(std::max(inputs.size(), kValue + 1), kNoValue);
      inputs[kValue] = earlier.stored(inputs[kValue] != kNoValue ? inputs[kValue] : rewriter_.scalar(kReal, 0));
    }
    rewriter_.set_origin(node.name, node.origin);
    return rewriter_.add(node.type, inputs, node.attributes);
  }

  /// An integer operator with the attributes of `node`, the result's, and these quantizations of its operands.
  ValueId integer_op(OpRef op, const Node& node, const std::vector<ValueId>& inputs, const QuantizationPtr& input,
                     const QuantizationPtr& input2 = nullptr) const {
    Attributes attributes = node.attributes;
    attributes.set({attr::to, output_.type});
    attributes.set({attr::output, result_[attr::output]});
    attributes.set({attr::rounding, output_.rounding});
    if (input) attributes.set({attr::input, input});
    if (input2) attributes.set({attr::input2, input2});
    for (const Key<double>* bound : {&attr::min, &attr::max}) {
      if (result_.has(*bound)) attributes.set({*bound, result_[*bound]});
    }
    rewriter_.set_origin(node.name, node.origin);
    return rewriter_.add(op, inputs, attributes);
  }

  ValueId join_arithmetic(const Node& node) const {
    const std::optional<Stored> a = Stored::per_tensor_behind(rewriter_, node.input(0));
    if (!a || !(output_.affine.scale > 0)) return kNoValue;
    if (node.is(ops::Add) || node.is(ops::Sub) || node.is(ops::Mul)) {
      const std::optional<Stored> b = Stored::per_tensor_behind(rewriter_, node.inputs[1]);
      if (!b) return kNoValue;
      return integer_op(quantized_form(node.type), node, {a->value, b->value}, a->quantization, b->quantization);
    }
    const bool is_reduction = node.is(ops::ReduceMean) || node.is(ops::ReduceSum);
    if (!is_reduction && !node.is(ops::AveragePool) && !node.is(ops::Softmax)) return kNoValue;
    std::vector<ValueId> inputs = node.inputs;
    inputs[0] = a->value;
    return integer_op(quantized_form(node.type), node, inputs, a->quantization);
  }

  /// Gives a product with a float result a stored one.
  ValueId finish_product(const Node& node) const {
    constexpr size_t kBias = 2;
    constexpr size_t kRunScales = 3;
    if (node.input(kRunScales) != kNoValue || !(output_.affine.scale > 0)) return kNoValue;
    std::vector<ValueId> inputs = node.inputs;
    if (node.input(kBias) != kNoValue && rewriter_[inputs[kBias]].type == ElementType::kFloat32) {
      inputs[kBias] = integer_bias(node, rewriter_[inputs[kBias]]);
      if (inputs[kBias] == kNoValue) return kNoValue;
    }
    return integer_op(node.type, node, inputs, nullptr);
  }

  /// The bias in units of the sums, or `kNoValue` when those cannot hold it, as on a channel whose scale is zero.
  ValueId integer_bias(const Node& node, const Value& bias) const {
    constexpr double kLargestUnits = 1 << 30;
    constexpr double kLargestErrorInSteps = 1.0 / 16;
    if (!bias.constant) return kNoValue;
    const Tensor reals = bias.constant->load();
    const std::vector<float> units = LayerParameters::of(node.attributes, reals.shape.count()).scales;
    const Tensor sums = Tensor::allocate(ElementType::kInt32, reals.shape);
    for (size_t i = 0; i < units.size(); ++i) {
      const double real = reals.real_at(i);
      const double count = units[i] > 0 ? std::round(real / units[i]) : 0;
      const double error = std::abs(count * units[i] - real) / output_.affine.scale;
      if (!(std::abs(count) <= kLargestUnits && error <= kLargestErrorInSteps)) return kNoValue;
      sums.set_real(i, count);
    }
    return rewriter_.constant(sums);
  }

  static constexpr ElementType kReal = ElementType::kFloat32;

  Rewriter& rewriter_;
  Attributes result_;
  QuantizedOutput output_;
  int depth_;
};

}  // namespace

bool lift_quantize(Rewriter& rewriter, const Node& node) {
  if (!node.is(ops::Quantize)) return false;
  const ValueId stored = Lifter(rewriter, node.attributes, 0).fuse(node.inputs[0]);
  return stored != kNoValue && rewriter.replace(node, stored);
}

}  // namespace lanewise::quantized

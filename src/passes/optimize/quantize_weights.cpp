#include "passes/optimize/quantize_weights.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "ops/quantized/ops.h"
#include "passes/rewriter.h"
#include "quant/dynamic_range.h"
#include "quant/per_axis_iterator.h"

namespace lanewise {
namespace {

/// A shorter sum gains no speed, and has too few terms for its errors to cancel.
constexpr int64_t kMinDepth = 32;
/// A longer one could overflow 32 bits.
constexpr int64_t kMaxDepth = INT32_MAX / (UINT8_MAX * INT8_MAX);

/// The symmetric scales that hold each channel's largest magnitude. Null if a weight is not finite.
QuantizationPtr channel_scales(const Tensor& weights, int axis) {
  const auto channels = static_cast<size_t>(weights.shape[axis]);
  const auto quantization =
      std::make_shared<Quantization>(Quantization{std::vector<float>(channels), std::vector<int32_t>(channels), axis});
  PerAxisIterator at(weights.shape, axis);
  for (const float weight : std::span(weights.as<const float>(), weights.count())) {
    if (!std::isfinite(weight)) return nullptr;
    float& largest = quantization->scales[at.channel()];
    largest = std::max(largest, std::abs(weight));
    ++at;
  }
  for (float& scale : quantization->scales) scale /= INT8_MAX;
  return quantization;
}

/// The floats are read again when a kernel packs the bytes, so that neither stays in memory until then.
ConstantPtr as_bytes(const ConstantPtr& weights, const QuantizationPtr& quantization) {
  const auto encode = [weights, quantization] {
    const Tensor reals = weights->load();
    Tensor bytes = Tensor::allocate(ElementType::kInt8, reals.shape);
    Encoder encoder(bytes, *quantization, {-INT8_MAX, INT8_MAX}, Rounding::kNearestEven);
    for (const float real : std::span(reals.as<const float>(), reals.count())) {
      encoder.set_real(real);
      ++encoder;
    }
    return bytes;
  };
  return Constant::deferred(ElementType::kInt8, weights->shape(), encode, weights->cost() + 1);
}

class WeightQuantizer {
 public:
  bool rewrite(Rewriter& rewriter, const Node& node) {
    if (!node.is(ops::MatMul)) return false;
    const Value& matrix = rewriter[node.inputs[1]];
    if (!matrix.constant || matrix.type != ElementType::kFloat32 || matrix.rank() != 2) return false;
    const int axis = node.attributes[attr::transpose_b] ? 0 : 1;
    const int64_t depth = (*matrix.shape)[1 - axis];
    if (depth < kMinDepth || depth > kMaxDepth || (*matrix.shape)[axis] == 0) return false;

    const auto [entry, is_new] = weights_.try_emplace({node.inputs[1], axis});
    Weights& weights = entry->second;
    if (is_new) weights.quantization = channel_scales(matrix.constant->load(), axis);
    if (!weights.quantization) return false;
    if (is_new) weights.bytes = rewriter.constant(as_bytes(matrix.constant, weights.quantization));

    std::vector<ValueId>& rows = rows_[node.inputs[0]];
    if (rows.empty()) {
      rows = rewriter.add_with_outputs(ops::DynamicQuantize, std::span(node.inputs).first(1), 3,
                                       {{attr::rule, DynamicRule::kAsymmetric}, {attr::axis, -1}});
    }
    return rewriter.replace(
        node, rewriter.add(ops::QuantizedMatMul, {rows[0], weights.bytes, node.input(2), rows[1], rows[2]},
                           {{attr::weights, weights.quantization},
                            {attr::to, ElementType::kFloat32},
                            {attr::transpose_b, axis == 0}}));
  }

 private:
  struct Weights {
    ValueId bytes = kNoValue;
    QuantizationPtr quantization;
  };

  // Products that share an operand share its quantized form.
  std::map<std::pair<ValueId, int>, Weights> weights_;
  std::map<ValueId, std::vector<ValueId>> rows_;
};

}  // namespace

void quantize_weights(Graph& graph) {
  WeightQuantizer quantizer;
  Rewriter::apply(graph, [&](Rewriter& rewriter, const Node& node) { return quantizer.rewrite(rewriter, node); });
}

}  // namespace lanewise

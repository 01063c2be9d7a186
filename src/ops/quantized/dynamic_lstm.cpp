// An LSTM with 8-bit weights, which rounds the left side of each product to bytes as DynamicQuantize does.

#include "ops/quantized/dynamic_lstm.h"

#include "ops/quantized/ops.h"
#include "ops/shape_rules.h"

namespace lanewise {
namespace {

using enum RecurrentLayer::Input;

DynamicRange range_of(const float* values, size_t count) {
  return DynamicRange::of(DynamicRule::kUnsigned, {values, count});
}

class IntegerMath final : public RecurrentMath {
 public:
  IntegerMath(const RecurrentLayer& layer, const Tensor& x)
      : layer_(layer), input_range_(range_of(x.as<float>(), x.count())) {}

  void multiply(const OpCall& call, const RecurrentMatrix& matrix, const float* input, size_t rows,
                float* output) const override {
    const DynamicRange range = matrix.operand == kW ? input_range_ : range_of(input, rows * matrix.depth);
    const QuantizationPtr columns = quantization_of(call.node, layer_, matrix);
    const Tensor& weights = call.input(matrix.operand);
    std::vector<int32_t> centered(matrix.depth);
    for (size_t row = 0; row < rows; ++row) {
      for (int32_t& value : centered) value = range.quantize(*input++) - range.zero_point;
      for (size_t column = 0, at = matrix.first; column < matrix.columns; ++column) {
        int64_t sum = 0;
        for (const int32_t value : centered) sum += value * (weights.int_at(at++) - columns->zero_points[column]);
        *output++ = static_cast<float>(sum) * (range.scale * columns->scales[column]);
      }
    }
  }

 private:
  const RecurrentLayer& layer_;
  DynamicRange input_range_;
};

void sketch_lstm(const Sketch& sketch) {
  const ElementType stored = sketch.input(kW).type == ElementType::kInt8 ? ElementType::kInt8 : ElementType::kUint8;
  expect_type(sketch, {kW, kR}, stored);
  sketch_recurrent(sketch);
}

void evaluate_lstm(const OpCall& call) {
  const RecurrentLayer layer(call.node, call.input(kW).shape, call.input(kR).shape);
  const Buffer scratch(layer.scratch_bytes(call));
  layer.run(call, IntegerMath(layer, call.input(kX)), scratch.as<float>());
}

constexpr OpDef kOps[] = {recurrent_op(ops::DynamicQuantizedLSTM, 8, 3, sketch_lstm, evaluate_lstm)};

}  // namespace

QuantizationPtr quantization_of(const Node& node, const RecurrentLayer& layer, const RecurrentMatrix& matrix) {
  const Quantization& all = *node.attributes[attr::weights];
  const size_t count = 2 * layer.directions() * matrix.columns;
  if (all.scales.size() != count)
    fail(ErrorCode::kShapeMismatch, "its weights have ", all.scales.size(), " scales for ", count, " columns");
  const size_t first = ((matrix.operand == kW ? 0 : layer.directions()) + matrix.direction) * matrix.columns;
  const auto part = [&](const auto& list) {
    return std::vector(list.data() + first, list.data() + first + matrix.columns);
  };
  return std::make_shared<Quantization>(Quantization{part(all.scales), part(all.zero_points)});
}

std::span<const OpDef> dynamic_lstm_ops() { return kOps; }

}  // namespace lanewise

#include "formats/tflite/quantized_lstm.h"

#include "ops/quantized/ops.h"
#include "quant/requantize.h"

namespace lanewise::tflite {
namespace {

// The first of each run of inputs. A run has one tensor for each gate.
constexpr size_t kInputWeights = 1;
constexpr size_t kRecurrentWeights = 5;
constexpr size_t kBiases = 12;
constexpr size_t kHiddenState = 18;
constexpr size_t kCellState = 19;
constexpr size_t kGateCount = 4;
constexpr size_t kHiddenIntermediate = 4;

constexpr int kCellClipField = 1;
constexpr int kTimeMajorField = 3;
constexpr int kDiagonalField = 5;

constexpr float kGateScale = 1.0F / 4096;

bool is_plain_form(const Operator& op) {
  for (size_t i = 0; i < std::max(op.input_count(), kCellState + 1); ++i) {
    const bool needed = i < kRecurrentWeights + kGateCount || (i >= kBiases && i < kBiases + kGateCount) ||
                        i == kHiddenState || i == kCellState;
    if (op.has_input(i) != needed) return false;
  }
  return op.input_info(0).type == ElementType::kInt8 && op.intermediate_count() == kHiddenIntermediate + 1 &&
         !op.options.flag(kDiagonalField);
}

/// The gates' tensors, one above the other.
Term stacked(const Operator& op, size_t first) {
  return emit(ops::Concat, {op.input(first), op.input(first + 1), op.input(first + 2), op.input(first + 3)},
              {{attr::axis, 0}});
}

/// The attributes of a product of `input` with the stacked weights from `first` on, which gives gates.
Attributes gate_product(const Operator& op, size_t input, size_t first) {
  const auto weights = std::make_shared<Quantization>();
  for (size_t i = first; i < first + kGateCount; ++i) {
    const TensorInfo& info = op.input_info(i);
    if (!info.constant || info.shape.rank() != 2 || info.shape.count() == 0 || !info.quantization ||
        info.quantization->is_per_axis()) {
      fail(ErrorCode::kUnsupported, "its weights ", Quoted{info.name}, " must be a constant matrix with one scale");
    }
    weights->scales.insert(weights->scales.end(), info.shape[0], info.quantization->scales[0]);
  }
  weights->zero_points.resize(weights->scales.size());
  return {{attr::input, op.input_info(input).quantization},
          {attr::weights, QuantizationPtr(weights)},
          {attr::to, ElementType::kInt16},
          {attr::output, per_tensor(kGateScale, 0)},
          {attr::rounding, Rounding::kFixedPoint},
          {attr::narrow_scale_product, true},
          {attr::transpose_b, true}};
}

}  // namespace

bool map_integer_lstm(const Operator& op) {
  if (!is_plain_form(op)) return false;
  const auto swap_time = [&](Term value) {
    return op.options.flag(kTimeMajorField) ? value : emit(ops::Transpose, {value}, {{attr::perm, Shape{1, 0, 2}}});
  };
  const Term operands[] = {swap_time(op.input(0)), stacked(op, kInputWeights), stacked(op, kBiases)};
  const Term gates = emit(ops::QuantizedMatMul, operands, gate_product(op, 0, kInputWeights));

  Attributes attributes = gate_product(op, kHiddenState, kRecurrentWeights);
  attributes.set({attr::hidden, op.intermediate_info(kHiddenIntermediate).quantization});
  attributes.set({attr::cell, op.input_info(kCellState).quantization});
  attributes.set({attr::cell_clip, op.options.scalar<float>(kCellClipField)});
  const Term inputs[] = {gates, stacked(op, kRecurrentWeights), op.input(kHiddenState), op.input(kCellState)};
  const std::vector<Term> outputs = emit_outputs(ops::QuantizedLSTM, inputs, 3, attributes);
  op.set_output(swap_time(outputs[0]));
  op.update_variable(kHiddenState, outputs[1]);
  op.update_variable(kCellState, outputs[2]);
  return true;
}

}  // namespace lanewise::tflite

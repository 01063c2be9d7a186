#include <cmath>

#include "base/interrupt.h"
#include "ops/quantized/ops.h"
#include "ops/quantized/parameters.h"
#include "quant/fixed_point.h"

// TFLite's LSTM with 8-bit weights and outputs, and 16-bit gates and cells.

namespace lanewise {
namespace {

enum Input : uint8_t { kGates, kWeights, kHidden, kCell };
enum Gate : uint8_t { kInputGate, kForgetGate, kCellGate, kOutputGate, kGateCount };

/// A gate is Q3 before its activation and Q0 after it.
constexpr int kGateIntegerBits = 3;
constexpr int kFractionBits = 15;

/// The cell's scale is a power of two.
int cell_integer_bits(const Attributes& attributes) {
  const float bits = std::round(std::log2(Affine::of(attributes, attr::cell).scale)) + kFractionBits;
  if (!(bits >= 0 && bits <= 6)) fail(ErrorCode::kUnsupported, "its cell state's scale must be from 2^-15 to 2^-9");
  return static_cast<int>(bits);
}

void sketch_lstm(const Sketch& sketch) {
  constexpr ElementType kTypes[] = {ElementType::kInt16, ElementType::kInt8, ElementType::kInt8, ElementType::kInt16};
  for (size_t i = 0; i < std::size(kTypes); ++i) {
    if (sketch.input(i).type != kTypes[i]) {
      fail(ErrorCode::kUnsupported, "it takes int8 weights and outputs and an int16 cell, not ", sketch.input(i).type);
    }
  }
  if (sketch.outputs.size() != 3) fail(ErrorCode::kModelInvalid, "it must have 3 outputs");
  cell_integer_bits(sketch.attributes());
  sketch.output(0).type = sketch.output(1).type = ElementType::kInt8;
  sketch.output(0).shape = Shape::filled(3, kUnknownDim);
  sketch.output(1).shape = sketch.input(kHidden).shape;
  sketch.output(2).shape = sketch.input(kCell).shape;
}

void infer_lstm(const OpCall& call) {
  const Shape& gates = call.input(kGates).shape;
  const Shape& state = call.input(kHidden).shape;
  const bool fits = gates.rank() == 3 && state.rank() == 2 && gates[1] == state[0] &&
                    gates[2] == kGateCount * state[1] && call.input(kCell).shape == state &&
                    call.input(kWeights).shape == Shape{gates[2], state[1]};
  if (!fits) {
    fail(ErrorCode::kShapeMismatch, "its gates ", gates, ", recurrent weights ", call.input(kWeights).shape,
         " and states ", state, " and ", call.input(kCell).shape, " do not fit each other");
  }
  call.output(0).shape = {gates[0], state[0], state[1]};
  call.output(1).shape = call.output(2).shape = state;
}

class Cell {
 public:
  explicit Cell(const Attributes& attributes)
      : integer_bits_(cell_integer_bits(attributes)),
        hidden_(Affine::of(attributes, attr::hidden)),
        to_hidden_(Multiplier::from(std::ldexp(1 / hidden_.scale, -2 * kFractionBits))) {
    const auto clip = static_cast<float>(attributes[attr::cell_clip]) / Affine::of(attributes, attr::cell).scale;
    if (clip >= 1) {
      range_.max = static_cast<int32_t>(std::min<float>(clip, INT16_MAX));
      range_.min = -range_.max;
    }
  }

  /// Updates `cell` from the gates of one unit, which lie `stride` apart, and returns the unit's output.
  int8_t step(const int32_t* gates, size_t stride, int16_t& cell) const {
    const auto opening = [&](Gate gate) { return kFixed16.logistic(gates[gate * stride], kGateIntegerBits); };
    const int32_t candidate = kFixed16.tanh(gates[kCellGate * stride], kGateIntegerBits);
    const int32_t kept = rounding_shift_right(opening(kForgetGate) * cell, kFractionBits);
    const int32_t added = rounding_shift_right(opening(kInputGate) * candidate, kFractionBits + integer_bits_);
    cell = static_cast<int16_t>(range_.clamp(kept + added));
    const int32_t output =
        multiply_rounding_twice(opening(kOutputGate) * kFixed16.tanh(cell, integer_bits_), to_hidden_);
    return static_cast<int8_t>(StoredRange{INT8_MIN, INT8_MAX}.clamp(int64_t{output} + hidden_.zero_point));
  }

 private:
  int integer_bits_;
  Affine hidden_;
  Multiplier to_hidden_;
  StoredRange range_{INT16_MIN, INT16_MAX};
};

void run_lstm(const OpCall& call) {
  const Shape& shape = call.output(0).shape;
  const auto units = static_cast<size_t>(shape[2]);
  const LayerParameters recurrent = LayerParameters::of(call.attributes(), kGateCount * shape[2]);
  const Cell unit(call.attributes());
  std::copy_n(call.input(kHidden).as<int8_t>(), call.output(1).count(), call.output(1).as<int8_t>());
  std::copy_n(call.input(kCell).as<int16_t>(), call.output(2).count(), call.output(2).as<int16_t>());
  const int16_t* from_input = call.input(kGates).as<int16_t>();
  int8_t* output = call.output(0).as<int8_t>();
  std::vector<int32_t> gates(kGateCount * units);
  for (int64_t row = 0; row < shape[0] * shape[1]; ++row) {
    int8_t* hidden = call.output(1).as<int8_t>() + row % shape[1] * units;
    int16_t* cells = call.output(2).as<int16_t>() + row % shape[1] * units;
    const int8_t* weights = call.input(kWeights).as<int8_t>();
    count_steps(gates.size() * units);
    for (size_t i = 0; i < gates.size(); ++i) {
      int32_t sum = 0;
      for (size_t k = 0; k < units; ++k) sum += (hidden[k] - recurrent.input_zero_point) * *weights++;
      gates[i] = kFixed16.saturate(int64_t{*from_input++} + multiply_rounding_twice(sum, recurrent.multipliers[i]));
    }
    for (size_t i = 0; i < units; ++i) *output++ = hidden[i] = unit.step(&gates[i], units, cells[i]);
  }
}

constexpr OpDef kOps[] = {{ops::QuantizedLSTM, 4, 4, 3, sketch_lstm, infer_lstm, run_lstm}};

}  // namespace

std::span<const OpDef> quantized_lstm_ops() { return kOps; }

}  // namespace lanewise

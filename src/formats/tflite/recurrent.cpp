// LSTMs, plain recurrent layers and SVDF. Their states are variable tensors, which they update.

#include "ops/standard/recurrent.h"

#include <array>

#include "formats/idioms.h"
#include "formats/tflite/mappings.h"
#include "ops/standard/ops.h"

namespace lanewise::tflite {
namespace {

using namespace idioms;
using enum ElementType;
using Function = lanewise::Activation;

/// Hybrid weights are symmetric, and signed even where old files call them uint8.
ValueId weights_at(const Operator& op, size_t index) {
  if (!op.has_input(index)) return kNoValue;
  const TensorInfo& info = op.input_info(index);
  if (info.type != kUint8 || !info.quantization || op.input_info(0).type != kFloat32) return op.real(index);
  const ValueId stored = op.builder.add(ops::Bitcast, {op.input(index)}, {{attr::to, kInt8}});
  return with_number(op.builder, ops::Mul, cast(op.builder, stored, kFloat32), info.quantization->scales[0]);
}

ValueId joined(Builder& builder, std::initializer_list<ValueId> parts, int64_t axis = 0) {
  return concat(builder, parts, axis);
}

/// Nothing for an activation that the graph's recurrent operators lack.
std::optional<Function> function_of(Activation activation) {
  if (activation == Activation::kNone) return Function::kAffine;
  if (activation == Activation::kRelu) return Function::kRelu;
  if (activation == Activation::kTanh) return Function::kTanh;
  return std::nullopt;
}

Tensor function_table(std::initializer_list<Function> functions) {
  const Tensor table = Tensor::zeros(kFloat32, {std::ssize(functions), 3});
  size_t row = 0;
  for (const Function function : functions) {
    table.set_int(3 * row, static_cast<int64_t>(function));
    table.set_real(3 * row++ + 1, 1);
  }
  return table;
}

/// One direction of a layer, from and to [time, batch, features]. `first` and `state` are the positions among the
/// operator's inputs of its first weights and its first state, and `auxiliary` of the weights for a second input.
struct Direction {
  size_t first = 1;
  size_t state = 0;
  std::optional<size_t> auxiliary;
};
using Pass = ValueId (*)(const Operator& op, ValueId sequence, const Direction& direction);

ValueId input_weights(const Operator& op, const Direction& direction, size_t offset) {
  const ValueId weights = weights_at(op, direction.first + offset);
  if (!direction.auxiliary || weights == kNoValue) return weights;
  return joined(op.builder, {weights, weights_at(op, *direction.auxiliary + offset)}, 1);
}

ValueId rnn_pass(const Operator& op, ValueId sequence, const Direction& direction) {
  Builder& builder = op.builder;
  const std::optional<Function> function = function_of(op.activation(op.type == "RNN" ? 0 : 1));
  if (!function) fail(ErrorCode::kUnsupported, "its activation must be tanh, ReLU or none");
  const ValueId bias = op.real(direction.first + 2);
  const ValueId inputs[] = {sequence,
                            unsqueeze(builder, input_weights(op, direction, 0), 0),
                            unsqueeze(builder, weights_at(op, direction.first + 1), 0),
                            unsqueeze(builder, joined(builder, {bias, filled_like(builder, bias, 0)}), 0),
                            kNoValue,
                            unsqueeze(builder, op.real(direction.state), 0)};
  const std::vector<ValueId> outputs =
      builder.add_with_outputs(ops::RNN, inputs, 2, {{attr::activations, function_table({*function})}});
  op.update_variable(direction.state, squeeze(builder, outputs[1], 0));
  return squeeze(builder, outputs[0], 1);
}

enum Gate : uint8_t { kInput, kForget, kCell, kOutput };
/// An LSTM's parameters. All but the last two have one entry for each gate, and any may be absent.
enum Parameter : uint8_t {
  kWeights = 0,
  kRecurrentWeights = 4,
  kPeepholes = 8,
  kBiases = 12,
  kNormScales = 16,
  kProjection = 20,
  kProjectionBias,
};
using Lstm = std::array<ValueId, kProjectionBias + 1>;

Lstm read_lstm(const Operator& op, const Direction& direction) {
  constexpr size_t kFirstNormScale = 20;
  const auto at = [&](size_t offset) { return weights_at(op, direction.first + offset); };
  Lstm lstm;
  for (size_t gate = kInput; gate <= kOutput; ++gate) {
    lstm[kWeights + gate] = input_weights(op, direction, gate);
    lstm[kRecurrentWeights + gate] = at(4 + gate);
    lstm[kPeepholes + gate] = gate == kCell ? kNoValue : at(8 + std::min<size_t>(gate, 2));
    lstm[kBiases + gate] = at(11 + gate);
    lstm[kNormScales + gate] = op.type.starts_with("BI") ? kNoValue : weights_at(op, kFirstNormScale + gate);
  }
  lstm[kProjection] = at(15);
  lstm[kProjectionBias] = at(16);
  if (lstm[kWeights] == kNoValue) {
    // The input gate is 1 - forget, which is the forget gate with its sum negated.
    for (const size_t part : {kWeights, kRecurrentWeights, kPeepholes, kBiases}) {
      const ValueId forget = lstm[part + kForget];
      lstm[part] = forget == kNoValue ? kNoValue : op.builder.add(ops::Neg, {forget});
    }
    lstm[kNormScales] = lstm[size_t{kNormScales} + kForget];
  }
  return lstm;
}

ValueId clipped(Builder& builder, ValueId x, float bound) {
  return bound > 0 ? builder.add(ops::Clip, {x}, {{attr::min, -bound}, {attr::max, bound}}) : x;
}

enum LstmOption : uint8_t { kActivation, kCellClip, kProjectionClip, kDiagonal = 5 };

bool has_diagonal_weights(const Operator& op) { return op.type.starts_with("UNI") && op.options.flag(kDiagonal); }

/// The outputs of all steps, the last output and the last cell state.
using LstmResults = std::array<ValueId, 3>;

LstmResults fused_lstm(const Operator& op, const Lstm& lstm, const LstmResults& start, Function function) {
  Builder& builder = op.builder;
  const auto stacked = [&](size_t part) {
    return joined(builder, {lstm[part + kInput], lstm[part + kOutput], lstm[part + kForget], lstm[part + kCell]});
  };
  const ValueId biases = stacked(kBiases);
  const ValueId* peepholes = &lstm[kPeepholes];
  ValueId inputs[] = {start[0],
                      stacked(kWeights),
                      stacked(kRecurrentWeights),
                      joined(builder, {biases, filled_like(builder, biases, 0)}),
                      kNoValue,
                      start[1],
                      start[2],
                      peepholes[kOutput] == kNoValue
                          ? kNoValue
                          : joined(builder, {peepholes[kInput], peepholes[kOutput], peepholes[kForget]})};
  for (ValueId& input : std::span(inputs).subspan(1)) {
    if (input != kNoValue) input = unsqueeze(builder, input, 0);
  }
  Attributes attributes{{attr::activations, function_table({Function::kSigmoid, function, function})}};
  if (const auto bound = op.options.scalar<float>(kCellClip); bound > 0) attributes.set({attr::cell_clip, bound});
  const std::vector<ValueId> outputs = builder.add_with_outputs(ops::LSTM, inputs, 3, attributes);
  return {squeeze(builder, outputs[0], 1), squeeze(builder, outputs[1], 0), squeeze(builder, outputs[2], 0)};
}

/// One step, in the body of a loop. `lstm[kWeights + gate]` is the input's share of that gate at every time.
LstmResults lstm_step(const Operator& op, Builder& builder, const Lstm& lstm, ValueId time, ValueId hidden,
                      ValueId cell) {
  const auto activated = [&](ValueId x) { return activate(builder, x, op.activation(kActivation)); };
  const auto gate = [&](size_t index) {
    const ValueId weights = lstm[kRecurrentWeights + index];
    const ValueId recurrent = has_diagonal_weights(op)
                                  ? builder.add(ops::Mul, {hidden, weights})
                                  : builder.add(ops::MatMul, {hidden, weights}, {{attr::transpose_b, true}});
    ValueId sum = builder.add(ops::Add, {builder.add(ops::Gather, {lstm[kWeights + index], time}), recurrent});
    if (lstm[kPeepholes + index] != kNoValue)
      sum = builder.add(ops::Add, {sum, builder.add(ops::Mul, {cell, lstm[kPeepholes + index]})});
    if (lstm[kNormScales + index] != kNoValue) {
      sum =
          builder.add(ops::LayerNorm, {sum, lstm[kNormScales + index]}, {{attr::line_axis, -1}, {attr::epsilon, 1e-8}});
    }
    sum = builder.add(ops::Add, {sum, lstm[kBiases + index]});
    return index == kCell ? activated(sum) : builder.add(ops::Sigmoid, {sum});
  };
  const ValueId kept = builder.add(ops::Mul, {gate(kForget), cell});
  const ValueId added = builder.add(ops::Mul, {gate(kInput), gate(kCell)});
  cell = clipped(builder, builder.add(ops::Add, {kept, added}), op.options.scalar<float>(kCellClip));
  ValueId output = builder.add(ops::Mul, {gate(kOutput), activated(cell)});
  if (lstm[kProjection] != kNoValue) {
    output = builder.add(ops::MatMul, {output, lstm[kProjection], lstm[kProjectionBias]}, {{attr::transpose_b, true}});
    output = clipped(builder, output, op.options.scalar<float>(kProjectionClip));
  }
  return {output, output, cell};
}

/// For what the graph's LSTM lacks: a projection, layer normalisation, diagonal weights.
LstmResults looped_lstm(const Operator& op, Lstm lstm, const LstmResults& start) {
  Builder& outer = op.builder;
  for (ValueId& weights : std::span(lstm).first(4)) {
    weights = outer.add(ops::MatMul, {start[0], weights}, {{attr::transpose_b, true}});
  }
  std::vector<Graph> body(1);
  Builder inner(body[0], Builder::Scope::kSubgraph);
  const ValueId time = inner.input(kInt64, Shape{});
  const ValueId goes_on = inner.input(kBool, Shape{});
  const ValueId hidden = inner.input(kFloat32, Shape::filled(2, kUnknownDim));
  const ValueId cell = inner.input(kFloat32, Shape::filled(2, kUnknownDim));
  std::vector<ValueId> inputs{squeeze(outer, dimension(outer, start[0], 0), 0), kNoValue, start[1], start[2]};
  for (ValueId& parameter : lstm) {
    if (parameter == kNoValue) continue;
    if (!outer[parameter].constant) inputs.push_back(parameter);
    parameter = pass_in(outer[parameter], inner);
  }
  const LstmResults step = lstm_step(op, inner, lstm, time, hidden, cell);
  // The states must keep the rank that the body declares, whatever they were broadcast with.
  const auto as_matrix = [&](ValueId x) { return inner[x].rank() == 2 ? x : reshape_to(inner, x, {0, -1}); };
  body[0].outputs = {goes_on, as_matrix(step[1]), as_matrix(step[2]), step[0]};
  const std::vector<ValueId> outputs =
      outer.add_with_outputs(ops::Loop, inputs, 3, {{attr::carried, 2}}, std::move(body));
  return {outputs[2], outputs[0], outputs[1]};
}

ValueId lstm_pass(const Operator& op, ValueId sequence, const Direction& direction) {
  Builder& builder = op.builder;
  const Lstm lstm = read_lstm(op, direction);
  // Some converters declare the states flat.
  const ValueId batch = dimension(builder, sequence, 1);
  const auto state = [&](size_t index) {
    const ValueId value = op.real(index);
    return builder[value].rank() == 2 ? value : reshape(builder, value, {batch, builder.ints({-1})});
  };
  const LstmResults start{sequence, state(direction.state), state(direction.state + 1)};
  const std::optional<Function> function = function_of(op.activation(kActivation));
  const bool is_plain =
      function && lstm[kProjection] == kNoValue && lstm[kNormScales] == kNoValue && !has_diagonal_weights(op);
  const LstmResults results = is_plain ? fused_lstm(op, lstm, start, *function) : looped_lstm(op, lstm, start);
  op.update_variable(direction.state, results[1]);
  op.update_variable(direction.state + 1, results[2]);
  return results[0];
}

/// Where the LSTM and the RNN forms of an operator differ.
struct Family {
  Pass pass;
  /// How many inputs one direction has of each kind.
  size_t parameters;
  size_t states;
  size_t auxiliary_weights;
};

Family family_of(const Operator& op) {
  return op.type.ends_with("LSTM") ? Family{lstm_pass, 17, 2, 4} : Family{rnn_pass, 3, 1, 1};
}

void map_step(const Operator& op, OpRef) {
  constexpr int kKernelTypeField = 3;
  if (op.type == "LSTM" && op.options.flag(kKernelTypeField)) {
    fail(ErrorCode::kUnsupported, "it is the BASIC form. Convert the model with a current converter.");
  }
  const Family family = family_of(op);
  const ValueId outputs = family.pass(op, unsqueeze(op.builder, op.real(0), 0), {.state = 1 + family.parameters});
  op.set_output(squeeze(op.builder, outputs, 0));
}

ValueId swap_if_batch_major(Builder& builder, ValueId x, bool time_major) {
  return time_major ? x : transpose(builder, x, {1, 0, 2});
}

void map_sequence(const Operator& op, OpRef) {
  const Family family = family_of(op);
  const bool time_major = op.options.flag(family.pass == lstm_pass ? 3 : 0);
  const ValueId sequence = swap_if_batch_major(op.builder, op.real(0), time_major);
  const ValueId outputs = family.pass(op, sequence, {.state = 1 + family.parameters});
  op.set_output(swap_if_batch_major(op.builder, outputs, time_major));
}

void map_bidirectional(const Operator& op, OpRef) {
  Builder& builder = op.builder;
  const Family family = family_of(op);
  const bool is_lstm = family.pass == lstm_pass;
  const bool time_major = is_lstm ? op.options.flag(4, true) : op.options.flag(0);
  const bool merges = op.options.flag(is_lstm ? 3 : 2);
  // An LSTM lists both states after both sets of weights; an RNN lists each after its own.
  Direction forward{.first = 1, .state = is_lstm ? 35U : 4U};
  Direction backward{.first = is_lstm ? 18U : 5U, .state = is_lstm ? 37U : 8U};
  const size_t second_input = backward.state + family.states;

  ValueId forward_input = op.real(0);
  ValueId backward_input = op.has_input(second_input) ? op.real(second_input) : forward_input;
  if (op.has_input(second_input + family.auxiliary_weights)) {
    forward.auxiliary = second_input + 1;
    backward.auxiliary = second_input + 1 + family.auxiliary_weights;
    forward_input = backward_input = joined(builder, {forward_input, op.real(second_input)}, 2);
  }
  const ValueId reversed = reverse(builder, swap_if_batch_major(builder, backward_input, time_major), 0);
  ValueId outputs[] = {family.pass(op, swap_if_batch_major(builder, forward_input, time_major), forward),
                       reverse(builder, family.pass(op, reversed, backward), 0)};
  for (ValueId& output : outputs) output = swap_if_batch_major(builder, output, time_major);
  op.set_output(merges ? concat(builder, outputs, 2) : outputs[0]);
  if (!merges) op.set_output(outputs[1], 1);
}

/// Each filter weighs its own recent responses to the input, and `rank` filters add up to one output.
void map_svdf(const Operator& op, OpRef) {
  enum : uint8_t { kFeatureWeights = 1, kTimeWeights, kBias, kMemory };
  Builder& builder = op.builder;
  const ValueId time_weights = weights_at(op, kTimeWeights);
  const ValueId responses =
      builder.add(ops::MatMul, {op.real(0), weights_at(op, kFeatureWeights)}, {{attr::transpose_b, true}});
  const ValueId batch = dimension(builder, responses, 0);
  const ValueId past = reshape(builder, op.real(kMemory), {batch, builder.add(ops::Shape, {time_weights})});
  const ValueId memory = joined(builder, {slice(builder, past, 2, 1, INT64_MAX), unsqueeze(builder, responses, 2)}, 2);
  op.update_variable(kMemory, reshape_to(builder, memory, {0, -1}));
  const ValueId span =
      with_number(builder, ops::Mul, dimension(builder, time_weights, 1), op.options.scalar<int32_t>(0));
  const ValueId terms =
      reshape(builder, builder.add(ops::Mul, {memory, time_weights}), {batch, builder.ints({-1}), span});
  ValueId sums = builder.add(ops::ReduceSum, {terms, builder.ints({2})}, {{attr::keepdims, false}});
  if (op.has_input(kBias)) sums = builder.add(ops::Add, {sums, op.real(kBias)});
  op.set_output(op.activate(sums, op.activation(1)));
}

constexpr Mapping kMappings[] = {
    {"BIDIRECTIONAL_SEQUENCE_LSTM", map_bidirectional},
    {"BIDIRECTIONAL_SEQUENCE_RNN", map_bidirectional},
    {"LSTM", map_step},
    {"RNN", map_step},
    {"SVDF", map_svdf},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", map_sequence},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", map_sequence},
};

}  // namespace

std::span<const Mapping> recurrent_mappings() { return kMappings; }

}  // namespace lanewise::tflite

// LSTMs, plain recurrent layers and SVDF. Their states are variable tensors, which they update.

#include "ops/standard/recurrent.h"

#include <array>

#include "formats/term.h"
#include "formats/tflite/mappings.h"
#include "ops/standard/ops.h"

namespace lanewise::tflite {
namespace {

using enum ElementType;
using Function = lanewise::Activation;

/// Hybrid weights are symmetric, and signed even where old files call them uint8.
Term weights_at(const Operator& op, size_t index) {
  if (!op.has_input(index)) return {};
  const TensorInfo& info = op.input_info(index);
  if (info.type != kUint8 || !info.quantization || op.input_info(0).type != kFloat32) return op.real(index);
  const Term stored = emit(ops::Bitcast, {op.input(index)}, {{attr::to, kInt8}});
  return cast(stored, kFloat32) * info.quantization->scales[0];
}

Term joined(std::initializer_list<Term> parts, int64_t axis = 0) { return concat(parts, axis); }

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
using Pass = Term (*)(const Operator& op, Term sequence, const Direction& direction);

Term input_weights(const Operator& op, const Direction& direction, size_t offset) {
  const Term weights = weights_at(op, direction.first + offset);
  if (!direction.auxiliary || !weights) return weights;
  return joined({weights, weights_at(op, *direction.auxiliary + offset)}, 1);
}

Term rnn_pass(const Operator& op, Term sequence, const Direction& direction) {
  const std::optional<Function> function = function_of(op.activation(op.type == "RNN" ? 0 : 1));
  if (!function) fail(ErrorCode::kUnsupported, "its activation must be tanh, ReLU or none");
  const Term bias = op.real(direction.first + 2);
  const Term inputs[] = {sequence,
                         unsqueeze(input_weights(op, direction, 0), {0}),
                         unsqueeze(weights_at(op, direction.first + 1), {0}),
                         unsqueeze(joined({bias, filled_like(bias, 0)}), {0}),
                         Term{},
                         unsqueeze(op.real(direction.state), {0})};
  const std::vector<Term> outputs =
      emit_outputs(ops::RNN, inputs, 2, {{attr::activations, function_table({*function})}});
  op.update_variable(direction.state, squeeze(outputs[1], 0));
  return squeeze(outputs[0], 1);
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
using Lstm = std::array<Term, kProjectionBias + 1>;

Lstm read_lstm(const Operator& op, const Direction& direction) {
  constexpr size_t kFirstNormScale = 20;
  const auto at = [&](size_t offset) { return weights_at(op, direction.first + offset); };
  Lstm lstm;
  for (size_t gate = kInput; gate <= kOutput; ++gate) {
    lstm[kWeights + gate] = input_weights(op, direction, gate);
    lstm[kRecurrentWeights + gate] = at(4 + gate);
    lstm[kPeepholes + gate] = gate == kCell ? Term{} : at(8 + std::min<size_t>(gate, 2));
    lstm[kBiases + gate] = at(11 + gate);
    lstm[kNormScales + gate] = op.type.starts_with("BI") ? Term{} : weights_at(op, kFirstNormScale + gate);
  }
  lstm[kProjection] = at(15);
  lstm[kProjectionBias] = at(16);
  if (!lstm[kWeights]) {
    // The input gate is 1 - forget, which is the forget gate with its sum negated.
    for (const size_t part : {kWeights, kRecurrentWeights, kPeepholes, kBiases}) {
      const Term forget = lstm[part + kForget];
      lstm[part] = !forget ? Term{} : emit(ops::Neg, {forget});
    }
    lstm[kNormScales] = lstm[size_t{kNormScales} + kForget];
  }
  return lstm;
}

Term clipped(Term x, float bound) {
  return bound > 0 ? emit(ops::Clip, {x}, {{attr::min, -bound}, {attr::max, bound}}) : x;
}

enum LstmOption : uint8_t { kActivation, kCellClip, kProjectionClip, kDiagonal = 5 };

bool has_diagonal_weights(const Operator& op) { return op.type.starts_with("UNI") && op.options.flag(kDiagonal); }

/// The outputs of all steps, the last output and the last cell state.
using LstmResults = std::array<Term, 3>;

LstmResults fused_lstm(const Operator& op, const Lstm& lstm, const LstmResults& start, Function function) {
  const auto stacked = [&](size_t part) {
    return joined({lstm[part + kInput], lstm[part + kOutput], lstm[part + kForget], lstm[part + kCell]});
  };
  const Term biases = stacked(kBiases);
  const Term* peepholes = &lstm[kPeepholes];
  Term inputs[] = {start[0],
                   stacked(kWeights),
                   stacked(kRecurrentWeights),
                   joined({biases, filled_like(biases, 0)}),
                   Term{},
                   start[1],
                   start[2],
                   !peepholes[kOutput] ? Term{} : joined({peepholes[kInput], peepholes[kOutput], peepholes[kForget]})};
  for (Term& input : std::span(inputs).subspan(1)) {
    if (input) input = unsqueeze(input, {0});
  }
  Attributes attributes{{attr::activations, function_table({Function::kSigmoid, function, function})}};
  if (const auto bound = op.options.scalar<float>(kCellClip); bound > 0) attributes.set({attr::cell_clip, bound});
  const std::vector<Term> outputs = emit_outputs(ops::LSTM, inputs, 3, attributes);
  return {squeeze(outputs[0], 1), squeeze(outputs[1], 0), squeeze(outputs[2], 0)};
}

/// One step, in the body of a loop. `lstm[kWeights + gate]` is the input's share of that gate at every time.
LstmResults lstm_step(const Operator& op, const Lstm& lstm, Term time, Term hidden, Term cell) {
  const auto activated = [&](Term x) { return activate(x, op.activation(kActivation)); };
  const auto gate = [&](size_t index) {
    const Term weights = lstm[kRecurrentWeights + index];
    const Term recurrent =
        has_diagonal_weights(op) ? hidden * weights : emit(ops::MatMul, {hidden, weights}, {{attr::transpose_b, true}});
    Term sum = emit(ops::Gather, {lstm[kWeights + index], time}) + recurrent;
    if (lstm[kPeepholes + index]) sum = sum + cell * lstm[kPeepholes + index];
    if (lstm[kNormScales + index]) {
      sum = emit(ops::LayerNorm, {sum, lstm[kNormScales + index]}, {{attr::line_axis, -1}, {attr::epsilon, 1e-8}});
    }
    sum = sum + lstm[kBiases + index];
    return index == kCell ? activated(sum) : emit(ops::Sigmoid, {sum});
  };
  const Term kept = gate(kForget) * cell;
  const Term added = gate(kInput) * gate(kCell);
  cell = clipped(kept + added, op.options.scalar<float>(kCellClip));
  Term output = gate(kOutput) * activated(cell);
  if (lstm[kProjection]) {
    output = emit(ops::MatMul, {output, lstm[kProjection], lstm[kProjectionBias]}, {{attr::transpose_b, true}});
    output = clipped(output, op.options.scalar<float>(kProjectionClip));
  }
  return {output, output, cell};
}

/// For what the graph's LSTM lacks: a projection, layer normalisation, diagonal weights.
LstmResults looped_lstm(const Operator& op, Lstm lstm, const LstmResults& start) {
  for (Term& weights : std::span(lstm).first(4)) {
    weights = emit(ops::MatMul, {start[0], weights}, {{attr::transpose_b, true}});
  }
  std::vector<Graph> body(1);
  TermBuilder inner(body[0], Builder::Scope::kSubgraph);
  const Term time = inner.input(kInt64, Shape{});
  const Term goes_on = inner.input(kBool, Shape{});
  const Term hidden = inner.input(kFloat32, Shape::filled(2, kUnknownDim));
  const Term cell = inner.input(kFloat32, Shape::filled(2, kUnknownDim));
  std::vector<Term> inputs{squeeze(dim_of(start[0], 0), 0), Term{}, start[1], start[2]};
  for (Term& parameter : lstm) {
    if (!parameter) continue;
    if (!parameter.value().constant) inputs.push_back(parameter);
    parameter = inner.pass_in(parameter);
  }
  const LstmResults step = lstm_step(op, lstm, time, hidden, cell);
  // The states must keep the rank that the body declares, whatever they were broadcast with.
  const auto as_matrix = [&](Term x) { return x.rank() == 2 ? x : reshape_to(x, {0, -1}); };
  add_outputs(std::array{goes_on, as_matrix(step[1]), as_matrix(step[2]), step[0]});
  const std::vector<Term> outputs = emit_outputs(ops::Loop, inputs, 3, {{attr::carried, 2}}, std::move(body));
  return {outputs[2], outputs[0], outputs[1]};
}

Term lstm_pass(const Operator& op, Term sequence, const Direction& direction) {
  const Lstm lstm = read_lstm(op, direction);
  // Some converters declare the states flat.
  const Term batch = dim_of(sequence, 1);
  const auto state = [&](size_t index) {
    const Term value = op.real(index);
    return value.rank() == 2 ? value : reshape(value, {batch, -1});
  };
  const LstmResults start{sequence, state(direction.state), state(direction.state + 1)};
  const std::optional<Function> function = function_of(op.activation(kActivation));
  const bool is_plain = function && !lstm[kProjection] && !lstm[kNormScales] && !has_diagonal_weights(op);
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
  const Term outputs = family.pass(op, unsqueeze(op.real(0), {0}), {.state = 1 + family.parameters});
  op.set_output(squeeze(outputs, 0));
}

Term swap_if_batch_major(Term x, bool time_major) { return time_major ? x : transpose(x, {1, 0, 2}); }

void map_sequence(const Operator& op, OpRef) {
  const Family family = family_of(op);
  const bool time_major = op.options.flag(family.pass == lstm_pass ? 3 : 0);
  const Term sequence = swap_if_batch_major(op.real(0), time_major);
  const Term outputs = family.pass(op, sequence, {.state = 1 + family.parameters});
  op.set_output(swap_if_batch_major(outputs, time_major));
}

void map_bidirectional(const Operator& op, OpRef) {
  const Family family = family_of(op);
  const bool is_lstm = family.pass == lstm_pass;
  const bool time_major = is_lstm ? op.options.flag(4, true) : op.options.flag(0);
  const bool merges = op.options.flag(is_lstm ? 3 : 2);
  // An LSTM lists both states after both sets of weights; an RNN lists each after its own.
  Direction forward{.first = 1, .state = is_lstm ? 35U : 4U};
  Direction backward{.first = is_lstm ? 18U : 5U, .state = is_lstm ? 37U : 8U};
  const size_t second_input = backward.state + family.states;

  Term forward_input = op.real(0);
  Term backward_input = op.has_input(second_input) ? op.real(second_input) : forward_input;
  if (op.has_input(second_input + family.auxiliary_weights)) {
    forward.auxiliary = second_input + 1;
    backward.auxiliary = second_input + 1 + family.auxiliary_weights;
    forward_input = backward_input = joined({forward_input, op.real(second_input)}, 2);
  }
  const Term reversed = flip(swap_if_batch_major(backward_input, time_major), 0);
  Term outputs[] = {family.pass(op, swap_if_batch_major(forward_input, time_major), forward),
                    flip(family.pass(op, reversed, backward), 0)};
  for (Term& output : outputs) output = swap_if_batch_major(output, time_major);
  op.set_output(merges ? concat(outputs, 2) : outputs[0]);
  if (!merges) op.set_output(outputs[1], 1);
}

/// Each filter weighs its own recent responses to the input, and `rank` filters add up to one output.
void map_svdf(const Operator& op, OpRef) {
  enum : uint8_t { kFeatureWeights = 1, kTimeWeights, kBias, kMemory };
  const Term time_weights = weights_at(op, kTimeWeights);
  const Term responses = emit(ops::MatMul, {op.real(0), weights_at(op, kFeatureWeights)}, {{attr::transpose_b, true}});
  const Term batch = dim_of(responses, 0);
  const Term past = reshape(op.real(kMemory), {batch, dims_of(time_weights)});
  const Term memory = joined({slice(past, 2, 1, INT64_MAX), unsqueeze(responses, {2})}, 2);
  op.update_variable(kMemory, reshape_to(memory, {0, -1}));
  const Term span = dim_of(time_weights, 1) * op.options.scalar<int32_t>(0);
  const Term terms = reshape(memory * time_weights, {batch, -1, span});
  Term sums = emit(ops::ReduceSum, {terms, op.builder.ints({2})}, {{attr::keepdims, false}});
  if (op.has_input(kBias)) sums = sums + op.real(kBias);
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

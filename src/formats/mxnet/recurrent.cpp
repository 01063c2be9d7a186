// The fused recurrent layer, and operators on [time, batch, ...] sequences of different lengths.

#include "ops/standard/recurrent.h"

#include "base/checked.h"
#include "formats/formulas.h"
#include "formats/mxnet/operator.h"
#include "ops/standard/ops.h"

namespace lanewise::mxnet {
namespace {

using enum ElementType;
using enum Kind;

enum Mode : uint8_t { kLstm, kGru, kTanh, kRelu };

/// Cuts one layer's weights after another from the flat list that holds all weights, and then all biases.
class FlatParameters {
 public:
  FlatParameters(const Operator& op, Mode mode, int64_t units, int64_t layers, int64_t directions)
      : builder_(op.builder),
        list_(op.weight(1, {kUnknownDim})),
        directions_(directions),
        // The graph's gates by MXNet's: input, forget, cell, output; and reset, update, new.
        gates_(mode == kLstm  ? Shape{0, 3, 1, 2}
               : mode == kGru ? Shape{1, 0, 2}
                              : Shape{0}),
        units_(units),
        rows_(units * gates_.rank()) {
    const int64_t total = op.size(1, 0);
    const int64_t later_inputs = checked_mul(layers - 1, directions * units);
    features_ = total / (directions * rows_) - checked_add(later_inputs, checked_mul(layers, units + 2));
    if (features_ < 1 || total % (directions * rows_) != 0) {
      fail(ErrorCode::kModelInvalid, "the weight ", Quoted{list_.value().name}, " has ", total,
           " elements, which do not make ", layers, " layers of ", units, " units");
    }
    next_bias_ = total - 2 * layers * directions * rows_;
  }

  /// The next layer's W, R and B, as the graph's operators take them.
  std::vector<Term> next_layer() {
    std::vector<Term> parts[3];
    for (int64_t direction = 0; direction < directions_; ++direction) {
      parts[0].push_back(cut(next_weight_, features_));
      parts[1].push_back(cut(next_weight_, units_));
      const Term biases[] = {cut(next_bias_, 1), cut(next_bias_, 1)};
      parts[2].push_back(reshape_to(concat(biases, 1), {1, -1}));
    }
    features_ = directions_ * units_;
    return {concat(parts[0], 0), concat(parts[1], 0), concat(parts[2], 0)};
  }

 private:
  Term cut(int64_t& position, int64_t columns) {
    const Term flat = slice(list_, 0, position, position + rows_ * columns);
    position += rows_ * columns;
    const Term by_gate = reshape_to(flat, {gates_.rank(), -1});
    return reshape_to(emit(ops::Gather, {by_gate, builder_.ints(gates_.span())}), {1, rows_, columns});
  }

  TermBuilder& builder_;
  Term list_;
  int64_t directions_;
  Shape gates_;
  int64_t units_;
  int64_t rows_;
  int64_t features_ = 0;
  int64_t next_weight_ = 0;
  int64_t next_bias_ = 0;
};

Term map_rnn(Operator& op, OpRef) {
  op.ignore({"p", "lstm_state_clip_nan"});
  const auto mode = static_cast<Mode>(op.choice("mode", {"lstm", "gru", "rnn_tanh", "rnn_relu"}));
  const int64_t units = op.integer("state_size");
  const int64_t layers = op.integer("num_layers");
  const int64_t directions = op.flag("bidirectional") ? 2 : 1;
  if (units < 1 || layers < 1)
    fail(ErrorCode::kModelInvalid, "it cannot have ", layers, " layers of ", units, " units");
  const size_t state_count = mode == kLstm ? 2 : 1;
  const Term lengths = op.flag("use_sequence_length") ? cast(op.input(2 + state_count), kInt32) : Term{};
  Attributes attributes{{attr::direction, directions == 2 ? Direction::kBidirectional : Direction::kForward},
                        {attr::linear_before_reset, true}};
  if (mode == kRelu) {
    const Tensor functions = Tensor::zeros(kFloat32, {directions, 3});
    for (size_t at = 0; at < functions.count(); at += 3) functions.set_int(at, static_cast<int>(Activation::kRelu));
    attributes.set({attr::activations, functions});
  }

  FlatParameters parameters(op, mode, units, layers, directions);
  Term x = op.input(0);
  const Term batch[] = {dim_of(x, 1), op.builder.ints({1})};
  std::vector<Term> last_states[2];
  for (int64_t layer = 0; layer < layers; ++layer) {
    std::vector<Term> inputs = parameters.next_layer();
    inputs.insert(inputs.begin(), x);
    inputs.push_back(lengths);
    for (size_t i = 0; i < state_count; ++i) {
      const Term state = slice(op.input(2 + i), 0, layer * directions, (layer + 1) * directions);
      inputs.push_back(emit(ops::Expand, {state, concat(batch, 0)}));
    }
    OpRef graph_op = mode == kLstm ? ops::LSTM : mode == kGru ? ops::GRU : ops::RNN;
    const std::vector<Term> outputs = emit_outputs(graph_op, inputs, 1 + state_count, attributes);
    x = reshape_to(transpose(outputs[0], {0, 2, 1, 3}), {0, 0, directions * units});
    for (size_t i = 0; i < state_count; ++i) last_states[i].push_back(outputs[1 + i]);
  }
  for (size_t i = 0; op.flag("state_outputs") && i < state_count; ++i) {
    op.later_outputs.push_back(concat(last_states[i], 0));
  }
  return x;
}

/// Each time step and each sequence's length, shaped to broadcast over the data.
struct Timeline {
  Term times;
  Term lengths;

  Timeline(const Operator& op, int64_t time_axis) {
    const Term x = op.input(0);
    times = along_axis(count_to(dim_of(x, time_axis)), x, time_axis);
    lengths = along_axis(cast(op.input(1), kInt64), x, 1 - time_axis);
  }
};

int time_axis_of(const Operator& op) { return op.choice("axis", {"0", "1"}); }

Term map_sequence_mask(Operator& op, OpRef) {
  const int axis = time_axis_of(op);
  const Term filler = op.input(0).scalar(op.real("value", 0));
  if (!op.flag("use_sequence_length")) return op.input(0);
  const Timeline line(op, axis);
  return where(emit(ops::Less, {line.times, line.lengths}), op.input(0), filler);
}

Term map_sequence_reverse(Operator& op, OpRef) {
  const int axis = time_axis_of(op);
  if (!op.flag("use_sequence_length")) return flip(op.input(0), axis);
  const Timeline line(op, axis);
  return reverse_sequences(op.input(0), axis, line.times, line.lengths);
}

Term map_sequence_last(Operator& op, OpRef) {
  const int axis = time_axis_of(op);
  if (!op.flag("use_sequence_length")) return pick(op.input(0), axis, -1);
  const Term by_batch = swap_axes(op.input(0), axis, 1);
  const Term last = cast(op.input(1), kInt64) - 1;
  return emit(ops::Gather, {by_batch, last}, {{attr::axis, 1}, {attr::batch_dims, 1}});
}

constexpr Mapping kMappings[] = {
    {"RNN", kOther, map_rnn},
    {"SequenceLast", kOther, map_sequence_last},
    {"SequenceMask", kKeepsShape, map_sequence_mask},
    {"SequenceReverse", kKeepsShape, map_sequence_reverse},
};

}  // namespace

std::span<const Mapping> recurrent_mappings() { return kMappings; }

}  // namespace lanewise::mxnet

// RNN, GRU and LSTM. Gates lie in ONNX's order: update, reset, candidate; and input, output, forget, candidate.

#include "ops/standard/recurrent.h"

#include <algorithm>
#include <cmath>

#include "base/interrupt.h"
#include "ops/elements.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"

namespace lanewise {
namespace {

using enum RecurrentLayer::Input;

constexpr size_t kGruGates = 3;
constexpr size_t kLstmGates = 4;

size_t gates_of(const Node& node) {
  if (node.is(ops::RNN)) return 1;
  return node.is(ops::GRU) ? kGruGates : kLstmGates;
}

double apply(const GateFunction& function, double x) {
  switch (function.kind) {
    case Activation::kSigmoid:
      return 1 / (1 + std::exp(-x));
    case Activation::kTanh:
      return std::tanh(x);
    case Activation::kRelu:
      return std::max(x, 0.0);
    case Activation::kAffine:
      return function.alpha * x + function.beta;
    case Activation::kLeakyRelu:
      return x < 0 ? function.alpha * x : x;
    case Activation::kThresholdedRelu:
      return x >= function.alpha ? x : 0;
    case Activation::kScaledTanh:
      return function.alpha * std::tanh(function.beta * x);
    case Activation::kHardSigmoid:
      return std::clamp(function.alpha * x + function.beta, 0.0, 1.0);
    case Activation::kElu:
      return x < 0 ? function.alpha * std::expm1(x) : x;
    case Activation::kSoftsign:
      return x / (1 + std::fabs(x));
    case Activation::kSoftplus:
      break;
  }
  return std::max(x, 0.0) + std::log1p(std::exp(-std::fabs(x)));
}

/// Each step of a tuned layer calls this three times.
void add_to(float* __restrict sums, const float* __restrict terms, size_t count) {
#pragma clang loop vectorize(enable)
  for (size_t i = 0; i < count; ++i) sums[i] += terms[i];
}

void add_products(float* sums, const float* a, const float* b, size_t count) {
  for (size_t i = 0; i < count; ++i) sums[i] += a[i] * b[i];
}

void clip(float* values, size_t count, float bound) {
  if (bound <= 0) return;
  for (size_t i = 0; i < count; ++i) values[i] = std::clamp(values[i], -bound, bound);
}

void sketch_float_layer(const Sketch& sketch) {
  expect_type(sketch, {kW, kR}, ElementType::kFloat32);
  sketch_recurrent(sketch);
}

void evaluate_recurrent(const OpCall& call) {
  const RecurrentLayer layer(call.node, call.input(kW).shape, call.input(kR).shape);
  const Buffer scratch(layer.scratch_bytes(call));
  layer.run(call, RecurrentMath(), scratch.as<float>());
}

constexpr OpDef kOps[] = {recurrent_op(ops::RNN, 6, 2, sketch_float_layer, evaluate_recurrent),
                          recurrent_op(ops::GRU, 6, 2, sketch_float_layer, evaluate_recurrent),
                          recurrent_op(ops::LSTM, 8, 3, sketch_float_layer, evaluate_recurrent)};

}  // namespace

size_t steps_per_chunk(const Shape& x) {
  constexpr int64_t kChunkRows = 120;
  return static_cast<size_t>(std::max<int64_t>(std::min(x[0], kChunkRows / std::max<int64_t>(x[1], 1)), 1));
}

void sketch_recurrent(const Sketch& sketch) {
  expect_type(sketch, {kX, kBias, kInitialState, kInitialCell, kPeepholes}, ElementType::kFloat32);
  if (try_sketch_by_infer(sketch)) return;
  const Value& r = sketch.input(kR);
  const int64_t directions = sketch.attributes()[attr::direction] == Direction::kBidirectional ? 2 : 1;
  const int64_t hidden = r.rank() == 3 ? r.shape->back() : kUnknownDim;
  for (Value* output : sketch.outputs) output->shape = Shape{directions, kUnknownDim, hidden};
  sketch.output().shape->insert(0, kUnknownDim);
}

void infer_recurrent(const OpCall& call) {
  const Shape& x = call.input(kX).shape;
  const Shape& w = call.input(kW).shape;
  const Shape& r = call.input(kR).shape;
  expect_rank(x, 3, "the input");
  expect_rank(r, 3, "R");
  if (w.is_static() && r.is_static()) {
    [[maybe_unused]] const RecurrentLayer checked(call.node, w, r);
    expect_dims(x, {x[0], x[1], w[2]}, "the input");
  }
  const Shape state{r[0], x[1], r[2]};
  expect_dims(call.optional(kBias), {r[0], dim_product(r[1], 2)}, "the bias");
  expect_count(call.optional(kLengths), x[1], "the list of lengths");
  expect_dims(call.optional(kInitialState), state, "the initial state");
  expect_dims(call.optional(kInitialCell), state, "the initial cell state");
  expect_dims(call.optional(kPeepholes), {r[0], dim_product(r[2], 3)}, "the peephole tensor");
  for (Tensor* output : call.outputs) output->shape = state;
  call.output().shape.insert(0, x[0]);
}

double count_recurrent_operations(const OpCall& call) {
  return 2.0 * static_cast<double>(call.input(kX).shape.count(0, 2)) *
         static_cast<double>(call.input(kW).count() + call.input(kR).count());
}

void RecurrentMath::multiply(const OpCall& call, const RecurrentMatrix& matrix, const float* input, size_t rows,
                             float* output) const {
  const float* weights = call.input(matrix.operand).as<float>() + matrix.first;
  for (size_t row = 0; row < rows; ++row, input += matrix.depth) {
    for (size_t column = 0; column < matrix.columns; ++column) {
      *output++ = dot(input, weights + column * matrix.depth, matrix.depth);
    }
  }
}

void RecurrentMath::activate(const GateFunction& function, float* values, size_t count) const {
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<float>(apply(function, values[i]));
}

/// One direction's way through the sequence.
class RecurrentLayer::Sweep {
 public:
  Sweep(const RecurrentLayer& layer, const OpCall& call, const RecurrentMath& math, size_t direction, float* scratch)
      : layer_(layer),
        call_(call),
        math_(math),
        direction_(direction),
        batch_(static_cast<size_t>(call.input(kX).shape[1])),
        hidden_(layer.hidden_),
        width_(layer.gates_ * hidden_),
        state_(scratch),
        cell_(state_ + batch_ * hidden_),
        from_state_(cell_ + batch_ * hidden_),
        from_input_(from_state_ + batch_ * width_) {}

  void run() const {
    const size_t state_size = batch_ * hidden_;
    std::fill_n(state_, 2 * state_size, 0.0F);
    if (const float* initial = own_part(kInitialState, state_size)) std::copy_n(initial, state_size, state_);
    if (const float* initial = own_part(kInitialCell, state_size)) std::copy_n(initial, state_size, cell_);

    const Tensor& x = call_.input(kX);
    const auto steps = static_cast<size_t>(x.shape[0]);
    const size_t chunk = steps_per_chunk(x.shape);
    const bool backwards = layer_.reversed_ || direction_ == 1;
    for (size_t done = 0; done < steps; done += chunk) {
      const size_t count = std::min(chunk, steps - done);
      const size_t first = backwards ? steps - done - count : done;
      multiply(RecurrentMatrix::kInput, x.as<float>() + first * batch_ * layer_.input_size_, count * batch_,
               from_input_);
      for (size_t i = 0; i < count; ++i) {
        const size_t within = backwards ? count - 1 - i : i;
        count_steps(uint64_t{batch_} * width_ * hidden_);
        step(first + within, from_input_ + within * batch_ * width_);
      }
    }
    for (size_t i = 1; i < call_.outputs.size(); ++i) {
      std::copy_n(i == 1 ? state_ : cell_, state_size, call_.output(i).as<float>() + direction_ * state_size);
    }
  }

 private:
  /// This direction's `size` elements of an optional input.
  const float* own_part(Input input, size_t size) const {
    const Tensor* tensor = call_.optional(input);
    return tensor ? tensor->as<float>() + direction_ * size : nullptr;
  }

  void multiply(RecurrentMatrix::Role role, const float* input, size_t rows, float* output) const {
    math_.multiply(call_, layer_.matrix(role, direction_), input, rows, output);
  }

  void activate(size_t function, float* values, size_t count) const {
    clip(values, count, layer_.gate_clip_);
    math_.activate(layer_.functions_[direction_][function], values, count);
  }

  bool is_running(size_t entry, size_t time) const {
    const Tensor* lengths = call_.optional(kLengths);
    return !lengths || static_cast<int64_t>(time) < lengths->int_at(entry);
  }

  /// `gates` holds the inputs' products, a row for each batch entry.
  void step(size_t time, float* gates) const {
    const size_t joint = layer_.matrix(RecurrentMatrix::kState, direction_).columns;
    const float* bias = own_part(kBias, 2 * width_);
    multiply(RecurrentMatrix::kState, state_, batch_, from_state_);
    for (size_t entry = 0; entry < batch_; ++entry) {
      float* row = gates + entry * width_;
      add_to(row, from_state_ + entry * joint, joint);
      if (!bias) continue;
      add_to(row, bias, width_);
      add_to(row, bias + width_, joint);
    }
    if (layer_.gates_ == kGruGates) add_reset_state(gates, bias ? bias + width_ + joint : nullptr);

    float* output = call_.output().as<float>() + (time * layer_.directions_ + direction_) * batch_ * hidden_;
    for (size_t entry = 0; entry < batch_; ++entry, gates += width_, output += hidden_) {
      float* state = state_ + entry * hidden_;
      if (!is_running(entry, time)) {
        std::fill_n(output, hidden_, 0.0F);
        continue;
      }
      if (layer_.gates_ == kLstmGates) {
        update_lstm(gates, cell_ + entry * hidden_, state);
      } else if (layer_.gates_ == kGruGates) {
        update_gru(gates, state);
      } else {
        activate(0, gates, hidden_);
        std::copy_n(gates, hidden_, state);
      }
      std::copy_n(state, hidden_, output);
    }
  }

  /// Finishes a GRU's update and reset gates, and adds the state's share to its candidate.
  void add_reset_state(float* gates, const float* bias) const {
    float* reset_state = cell_;
    for (size_t entry = 0; entry < batch_; ++entry) {
      float* row = gates + entry * width_;
      activate(0, row, 2 * hidden_);
      for (size_t i = 0; i < hidden_; ++i)
        reset_state[entry * hidden_ + i] = row[hidden_ + i] * state_[entry * hidden_ + i];
    }
    multiply(RecurrentMatrix::kCandidate, layer_.resets_after_product_ ? state_ : reset_state, batch_, from_state_);
    for (size_t entry = 0; entry < batch_; ++entry, gates += width_) {
      float* share = from_state_ + entry * hidden_;
      if (bias) add_to(share, bias, hidden_);
      if (layer_.resets_after_product_) {
        add_products(gates + 2 * hidden_, gates + hidden_, share, hidden_);
      } else {
        add_to(gates + 2 * hidden_, share, hidden_);
      }
    }
  }

  void update_gru(float* gates, float* state) const {
    float* candidate = gates + 2 * hidden_;
    activate(1, candidate, hidden_);
    for (size_t i = 0; i < hidden_; ++i) state[i] = (1 - gates[i]) * candidate[i] + gates[i] * state[i];
  }

  void update_lstm(float* gates, float* cell, float* state) const {
    float* input = gates;
    float* output = gates + hidden_;
    float* forget = gates + 2 * hidden_;
    float* candidate = gates + 3 * hidden_;
    const float* peepholes = own_part(kPeepholes, 3 * hidden_);
    if (peepholes) {
      add_products(input, peepholes, cell, hidden_);
      add_products(forget, peepholes + 2 * hidden_, cell, hidden_);
    }
    activate(0, input, hidden_);
    activate(0, forget, hidden_);
    activate(1, candidate, hidden_);
    if (layer_.couples_forget_gate_) {
      for (size_t i = 0; i < hidden_; ++i) forget[i] = 1 - input[i];
    }
    for (size_t i = 0; i < hidden_; ++i) cell[i] = forget[i] * cell[i] + input[i] * candidate[i];
    clip(cell, hidden_, layer_.cell_clip_);
    if (peepholes) add_products(output, peepholes + hidden_, cell, hidden_);
    activate(0, output, hidden_);
    std::copy_n(cell, hidden_, state);
    math_.activate(layer_.functions_[direction_][2], state, hidden_);
    for (size_t i = 0; i < hidden_; ++i) state[i] *= output[i];
  }

  const RecurrentLayer& layer_;
  const OpCall& call_;
  const RecurrentMath& math_;
  size_t direction_;
  size_t batch_;
  size_t hidden_;
  size_t width_;
  float* state_;
  float* cell_;
  float* from_state_;
  float* from_input_;
};

RecurrentLayer::RecurrentLayer(const Node& node, const Shape& w, const Shape& r)
    : gates_(gates_of(node)),
      directions_(node.attributes[attr::direction] == Direction::kBidirectional ? 2 : 1),
      reversed_(node.attributes[attr::direction] == Direction::kReverse),
      resets_after_product_(node.attributes[attr::linear_before_reset]),
      couples_forget_gate_(node.attributes[attr::input_forget]),
      gate_clip_(static_cast<float>(node.attributes[attr::clip])),
      cell_clip_(static_cast<float>(node.attributes[attr::cell_clip])) {
  expect_rank(r, 3, "R");
  const auto directions = static_cast<int64_t>(directions_);
  const int64_t width = static_cast<int64_t>(gates_) * r[2];
  expect_dims(r, {directions, width, r[2]}, "R");
  expect_dims(w, {directions, width, kUnknownDim}, "W");
  hidden_ = static_cast<size_t>(r[2]);
  input_size_ = static_cast<size_t>(w[2]);

  const size_t used = std::max<size_t>(gates_ - 1, 1);
  const Tensor* listed = node.attributes.has(attr::activations) ? &node.attributes[attr::activations] : nullptr;
  // ONNX's default list for an RNN has two entries, even for one direction.
  if (listed && listed->count() < 3 * used * directions_) {
    fail(ErrorCode::kModelInvalid, "it lists ", listed->count() / 3, " activations, but needs ", used * directions_);
  }
  for (size_t i = 0; i < used * directions_; ++i) {
    GateFunction& function = functions_[i / used][i % used];
    function.kind = gates_ > 1 && i % used == 0 ? Activation::kSigmoid : Activation::kTanh;
    if (!listed) continue;
    function = {static_cast<Activation>(listed->int_at(3 * i)), static_cast<float>(listed->real_at(3 * i + 1)),
                static_cast<float>(listed->real_at(3 * i + 2))};
  }
}

RecurrentMatrix RecurrentLayer::matrix(RecurrentMatrix::Role role, size_t direction) const {
  const size_t width = gates_ * hidden_;
  if (role == RecurrentMatrix::kInput)
    return {role, direction, kW, direction * width * input_size_, width, input_size_};
  const size_t joint = gates_ == kGruGates ? 2 * hidden_ : width;
  if (role == RecurrentMatrix::kState) return {role, direction, kR, direction * width * hidden_, joint, hidden_};
  return {role, direction, kR, (direction * width + joint) * hidden_, width - joint, hidden_};
}

int64_t RecurrentLayer::scratch_bytes(const OpCall& call) const {
  const Shape& x = call.input(kX).shape;
  const int64_t vectors = 2 + static_cast<int64_t>(gates_) * (1 + static_cast<int64_t>(steps_per_chunk(x)));
  return checked_byte_size(ElementType::kFloat32, {vectors, x[1], static_cast<int64_t>(hidden_)});
}

void RecurrentLayer::run(const OpCall& call, const RecurrentMath& math, float* scratch) const {
  const Tensor* lengths = call.optional(kLengths);
  const int64_t steps = call.input(kX).shape[0];
  for (size_t i = 0; lengths && i < lengths->count(); ++i) {
    if (lengths->int_at(i) < 0 || lengths->int_at(i) > steps) {
      fail(ErrorCode::kInvalidValue, "a sequence has the length ", lengths->int_at(i), ", but the input has ", steps,
           " steps");
    }
  }
  for (size_t direction = 0; direction < directions_; ++direction) Sweep(*this, call, math, direction, scratch).run();
}

std::span<const OpDef> recurrent_ops() { return kOps; }

}  // namespace lanewise

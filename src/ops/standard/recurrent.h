#pragma once

#include "ops/op.h"

namespace lanewise {

/// The functions that ONNX allows in a recurrent layer. Importers fill in each one's default alpha and beta.
enum class Activation : uint8_t {
  kSigmoid,
  kTanh,
  kRelu,
  kAffine,
  kLeakyRelu,
  kThresholdedRelu,
  kScaledTanh,
  kHardSigmoid,
  kElu,
  kSoftsign,
  kSoftplus,
};

struct GateFunction {
  Activation kind = Activation::kSigmoid;
  float alpha = 0;
  float beta = 0;
};

/// Some rows of one direction's `W` or `R`: the right side of a product, stored as [columns, depth].
struct RecurrentMatrix {
  /// `kCandidate` is the last third of a GRU's `R`, and `kState` is then the rest.
  enum Role : uint8_t { kInput, kState, kCandidate, kRoleCount };

  Role role = kInput;
  size_t direction = 0;
  /// Which of the node's inputs holds it, and from which element on.
  size_t operand = 0;
  size_t first = 0;
  size_t columns = 0;
  size_t depth = 0;
};

/// The costly parts of a recurrent layer. The defaults are the reference kernel's; a backend overrides them.
class RecurrentMath {
 public:
  virtual ~RecurrentMath() = default;
  /// output[rows, columns] = input[rows, depth] x matrix.
  virtual void multiply(const OpCall& call, const RecurrentMatrix& matrix, const float* input, size_t rows,
                        float* output) const;
  virtual void activate(const GateFunction& function, float* values, size_t count) const;
};

/// An RNN, GRU or LSTM node with weights of known shapes.
class RecurrentLayer {
 public:
  enum Input : uint8_t { kX, kW, kR, kBias, kLengths, kInitialState, kInitialCell, kPeepholes };

  /// Checks the attributes and the shapes of `W` and `R`.
  RecurrentLayer(const Node& node, const Shape& w, const Shape& r);

  size_t directions() const { return directions_; }
  /// It has no columns if the layer does not use it.
  RecurrentMatrix matrix(RecurrentMatrix::Role role, size_t direction) const;
  int64_t scratch_bytes(const OpCall& call) const;
  /// Allocates nothing.
  void run(const OpCall& call, const RecurrentMath& math, float* scratch) const;

 private:
  class Sweep;

  size_t gates_;
  size_t directions_;
  size_t hidden_;
  size_t input_size_;
  bool reversed_;
  bool resets_after_product_;
  bool couples_forget_gate_;
  /// 0 for none.
  float gate_clip_;
  float cell_clip_;
  GateFunction functions_[2][3];
};

/// Inputs are multiplied this many steps at once, which is far faster than one by one and still bounds the memory.
size_t steps_per_chunk(const Shape& x);

/// The weights' type is left to the caller to check.
void sketch_recurrent(const Sketch& sketch);
void infer_recurrent(const OpCall& call);
double count_recurrent_operations(const OpCall& call);

constexpr OpDef recurrent_op(OpRef op, int max_inputs, int max_outputs, void (*sketch)(const Sketch&),
                             void (*evaluate)(const OpCall&)) {
  return {.type = op,
          .min_inputs = 3,
          .max_inputs = max_inputs,
          .max_outputs = max_outputs,
          .sketch = sketch,
          .infer = infer_recurrent,
          .evaluate = evaluate,
          .operations = count_recurrent_operations};
}

}  // namespace lanewise

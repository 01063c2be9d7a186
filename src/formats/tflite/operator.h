#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/term.h"
#include "formats/tflite/flatbuffer.h"
#include "formats/tflite/tensor_info.h"

namespace lanewise::tflite {

class Subgraph;

enum class Activation : uint8_t { kNone, kRelu, kReluN1To1, kRelu6, kTanh };

/// The real values that an activation lets through. Infinite for `kNone` and `kTanh`.
struct Bounds {
  float min;
  float max;
};
Bounds bounds_of(Activation activation);
/// Applies one to real values.
Term activate(Term value, Activation activation);

/// One operator of the file, as a mapping function sees it. The function adds nodes to `builder` and names the
/// values of the outputs. Its errors need not name the operator.
class Operator {
 public:
  Operator(Subgraph& owner, const Table& table, std::string_view type_name);

  Subgraph& subgraph;
  TermBuilder& builder;
  /// As the schema spells it ("CONV_2D"), or a custom operator's name.
  std::string_view type;
  /// The builtin options. Their fields are read by number.
  Table options;

  size_t input_count() const { return inputs_.size(); }
  size_t output_count() const { return outputs_.size(); }
  bool has_input(size_t index) const { return index < inputs_.size() && inputs_[index] >= 0; }
  /// Indices into the subgraph's tensors. Like all that follows, an error for an operand that is left out.
  int64_t input_tensor(size_t index) const;
  int64_t output_tensor(size_t index) const;
  const TensorInfo& input_info(size_t index) const;
  const TensorInfo& output_info(size_t index = 0) const;
  /// Tensors that only carry the scales of a composite operator's inner results.
  const TensorInfo& intermediate_info(size_t index) const;
  size_t intermediate_count() const { return intermediates_.size(); }

  /// The elements as they are stored.
  Term input(size_t index) const;
  Term optional_input(size_t index) const { return has_input(index) ? input(index) : Term{}; }
  /// What the elements stand for: float32 if they are quantized or float16, and otherwise the same as `input`.
  Term real(size_t index) const;
  Term optional_real(size_t index) const { return has_input(index) ? real(index) : Term{}; }
  /// The input's rank: the certain one if there is one, or else the declared one.
  int rank(size_t index) const;
  /// The size of an axis: again the certain one, or else the declared one, which may be `kUnknownDim`.
  int64_t fixed_size(size_t index, int axis) const;
  /// The elements of an input that must be a constant.
  std::vector<int64_t> constant_ints(size_t index) const;
  int64_t constant_int(size_t index) const;

  /// A value of the output's type is taken as its stored elements. A float32 one is quantized or narrowed to that
  /// type first, and an int64 one is narrowed.
  void set_output(Term value, size_t index = 0) const;
  /// Gives a variable input, such as an LSTM's state, the value that later operators and the next run see.
  void update_variable(size_t input_index, Term value) const;

  /// The fused activation in a field of `options`.
  Activation activation(int field) const;
  Term activate(Term value, Activation activation) const { return tflite::activate(value, activation); }

  /// A custom operator's options.
  std::vector<uint8_t> custom_options() const;

 private:
  Table table_;
  std::vector<int64_t> inputs_;
  std::vector<int64_t> outputs_;
  std::vector<int64_t> intermediates_;
};

/// How one type of operator enters the graph.
struct Mapping {
  std::string_view type;
  void (*map)(const Operator& op, OpRef graph_op);
  /// For a function that serves several types: the graph's operator for this one.
  OpRef graph_op = {};
  bool is_custom = false;
};

}  // namespace lanewise::tflite

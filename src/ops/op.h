#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/error.h"
#include "graph/graph.h"

namespace lanewise {

/// One node's operands. While shapes are inferred, every type is set, but only the inputs in
/// `OpDef::value_inputs` have data.
struct OpCall {
  const Node& node;
  /// Null where an optional input is left out.
  std::span<Tensor* const> inputs;
  std::span<Tensor* const> outputs;

  const Attributes& attributes() const { return node.attributes; }
  /// A MODEL_INVALID error when it is left out.
  const Tensor& input(size_t index) const;
  const Tensor* optional(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
  Tensor& output(size_t index = 0) const { return *outputs[index]; }
};

/// One node's values at load, when shapes may be only partly known.
struct Sketch {
  const Node& node;
  /// Null where an optional input is left out.
  std::span<const Value* const> inputs;
  std::span<Value* const> outputs;

  const Attributes& attributes() const { return node.attributes; }
  const Value& input(size_t index) const;
  const Value* optional(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
  Value& output(size_t index = 0) const { return *outputs[index]; }
  /// The elements of an input that is present and constant.
  std::optional<std::vector<int64_t>> constant_ints(size_t index) const;
};

inline constexpr int kAnyCount = 1 << 20;

/// An operator's code, which a module has only if its profile lists the operator's family.
/// Errors from its functions need not name the node.
struct OpDef {
  OpRef type;
  /// The first `min_inputs` are never left out.
  int min_inputs = 1;
  int max_inputs = 1;
  int max_outputs = 1;
  /// At load: checks the input types, and sets the outputs' types and what is certain of their shapes. The
  /// outputs start with the first input's type and no shape. May be null; static shapes come from `infer`.
  void (*sketch)(const Sketch&) = nullptr;
  /// Checks the input shapes, so that `evaluate` stays within bounds, and sets the outputs' shapes.
  void (*infer)(const OpCall&) = nullptr;
  /// The reference kernel: writes every element of the outputs, which never overlap the inputs.
  /// It is not called when all outputs are empty.
  void (*evaluate)(const OpCall&) = nullptr;
  /// Bit i is set when `infer` reads the elements of input i.
  uint32_t value_inputs = 0;
  /// The floating-point or integer operations of one call, for the profile. Null counts one for each output element.
  double (*operations)(const OpCall&) = nullptr;

  bool has(OpTraits trait) const { return type.has(trait); }
  bool reads_value_of(size_t input) const { return input < 32 && (value_inputs >> input & 1) != 0; }
};

/// The `sketch` and `infer` of an operator whose outputs have the shape of its first input.
void sketch_like_input(const Sketch& sketch);
void infer_like_input(const OpCall& call);

/// Runs `infer`, and refuses outputs past the size limit.
void infer_checked(const OpCall& call);

/// Runs the reference kernel on outputs that have their memory.
void evaluate_reference(const OpCall& call);

/// Infers, allocates and evaluates: for constant folding and tests. The outputs come with their types set.
void evaluate_allocating(const OpCall& call);

}  // namespace lanewise

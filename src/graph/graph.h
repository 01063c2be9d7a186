#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/attributes.h"
#include "graph/constant.h"
#include "graph/operator.h"

namespace lanewise {

struct Epilogue;
struct Graph;
struct OpDef;

/// An index into `Graph::values`.
using ValueId = int32_t;
/// An optional input that is left out.
inline constexpr ValueId kNoValue = -1;

/// What is known of a tensor at load. All of it is certain, never a hint.
struct Value {
  /// The name in the model file, if it has one there.
  std::string name;
  /// For a sequence, the type of its tensors.
  ElementType type = ElementType::kNone;
  /// Absent when even the rank is unknown, and for a sequence. May hold `kUnknownDim`.
  std::optional<Shape> shape;
  ConstantPtr constant;
  /// Set when a pass has changed the layout: the tensor called `name` is this one with its axes in this order.
  Shape named_order;
  /// Set when a pass has made int8 unsigned: the tensor called `name` is this one less 128.
  bool named_signed = false;

  bool is_static() const { return shape && shape->is_static(); }
  /// -1 when unknown.
  int rank() const { return shape ? shape->rank() : -1; }
};

struct Node {
  const OpDef* op = nullptr;
  /// The same as `op->type`.
  OpRef type;
  /// The name and the operator of the node in the model file that this one came from, for errors and profiles.
  std::string name;
  std::string origin;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  Attributes attributes;
  /// Closed graphs: what they use from outside comes in through their inputs.
  std::vector<Graph> subgraphs;
  /// What a backend has fused after the operator. Only that backend knows the type, and can run the node.
  std::shared_ptr<const Epilogue> epilogue;

  bool is(OpRef other) const { return type == other; }
  bool has(OpTraits trait) const { return type.has(trait); }
  ValueId input(size_t index) const { return index < inputs.size() ? inputs[index] : kNoValue; }
  /// Such as `node "stem/conv" (Conv)`.
  std::string describe() const;
};

/// Nodes in an order in which they can run. Each value has one source: an input, a constant or one node.
/// The containers are deques so that references survive additions.
struct Graph {
  std::deque<Value> values;
  std::deque<Node> nodes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
};

/// For each value, how many node inputs and graph outputs name it.
std::vector<int> count_uses(const Graph& graph);

/// Drops the nodes and constants that no output depends on.
void remove_unused(Graph& graph);

}  // namespace lanewise

#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ops/op.h"

namespace lanewise {

/// Appends nodes to a graph. It works out each output's type and what is certain of its shape, and folds a node
/// whose inputs are constant, so importers and passes can ask about any value that they have made.
class Builder {
 public:
  /// A subgraph may never run, so there a node whose shapes do not fit fails when it runs and not at load.
  enum class Scope : uint8_t { kMain, kSubgraph };

  explicit Builder(Graph& graph, Scope scope = Scope::kMain) : graph_(graph), scope_(scope) {}

  Graph& graph() const { return graph_; }
  const Value& operator[](ValueId id) const;
  /// The node that computes `id`, or null for an input or a constant.
  const Node* producer(ValueId id) const;

  /// Names the node of the model file that the following nodes stand for. Errors from `add` do not repeat it.
  void set_origin(std::string_view name, std::string_view op_type);

  /// Adds an input to the graph. `shape` must hold for every tensor that will be given.
  ValueId input(ElementType type, const std::optional<Shape>& shape);
  ValueId constant(ConstantPtr constant);
  ValueId constant(const Tensor& tensor);
  ValueId scalar(ElementType type, double value);
  /// A scalar with the type of `like`.
  ValueId scalar_like(ValueId like, double value) { return scalar((*this)[like].type, value); }
  /// A one-dimensional int64 constant.
  ValueId ints(std::span<const int64_t> values);
  ValueId ints(std::initializer_list<int64_t> values) { return ints(std::span(values.begin(), values.size())); }

  /// Adds a node with one output.
  ValueId add(OpRef op, std::initializer_list<ValueId> inputs, std::initializer_list<Attribute> = {});
  ValueId add(OpRef op, std::span<const ValueId> inputs, const Attributes& attributes);
  std::vector<ValueId> add_with_outputs(OpRef op, std::span<const ValueId> inputs, size_t output_count,
                                        const Attributes& attributes = {}, std::vector<Graph> subgraphs = {});
  /// The same for code that no profile lists: a backend's own, or a user's. `op` must outlive the graph.
  std::vector<ValueId> add_with_outputs(const OpDef& op, std::span<const ValueId> inputs, size_t output_count,
                                        const Attributes& attributes = {}, std::vector<Graph> subgraphs = {});

  /// Adds a changed copy of a node with one output, under its own name, and returns the new output.
  ValueId add_copy(Node node);

  /// Adds a node whose outputs are already values of the graph.
  void append(Node node);

 private:
  ValueId new_value(Value value);
  /// Sets static shapes, and returns whether it made the outputs constants.
  bool infer_and_fold(const Node& node);
  bool fold(const Node& node);

  Graph& graph_;
  Scope scope_;
  std::string origin_name_;
  std::string origin_type_;
  std::vector<const Node*> producers_;
};

}  // namespace lanewise

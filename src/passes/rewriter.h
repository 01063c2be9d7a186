#pragma once

#include <vector>

#include "base/function_ref.h"
#include "ops/builder.h"

namespace lanewise {

/// Rebuilds a graph in one sweep. A rule sees each node in turn, looks back through the nodes that are already
/// rebuilt, and may add others in its place. What is left unused is dropped afterwards.
class Rewriter : public Builder {
 public:
  /// Returns true once it has called `replace` for each of the node's outputs; false keeps the node.
  using Rule = FunctionRef<bool(Rewriter&, const Node&)>;

  /// Applies `rule` to this graph alone, not to its subgraphs.
  static void apply(Graph& graph, Rule rule);

  /// From now on, `fresh` is used wherever `old` was. Returns true, for a rule to return.
  bool replace(ValueId old, ValueId fresh);
  /// The same for a node's only output.
  bool replace(const Node& node, ValueId fresh) { return replace(node.outputs[0], fresh); }

  /// How often the graph used `id` before this sweep, outputs included. A new value takes over the uses of the
  /// one that it replaces, and otherwise counts as used once.
  int uses(ValueId id) const;
  /// The node that computes `id`, if it is an `op`.
  const Node* producer_of(ValueId id, OpRef op) const;
  /// The same, but only if nothing else uses `id`, so that fusing it away repeats no work.
  const Node* sole_producer(ValueId id, OpRef op) const;
  /// The number in a constant with one element.
  std::optional<double> scalar_value(ValueId id) const;

 private:
  explicit Rewriter(Graph& graph);

  std::vector<int> uses_;
  std::vector<ValueId> replacements_;
};

/// Calls `visit` on every subgraph, innermost first, and then on the graph itself.
void for_each_graph(Graph& graph, FunctionRef<void(Graph&)> visit);

}  // namespace lanewise

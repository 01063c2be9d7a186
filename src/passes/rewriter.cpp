#include "passes/rewriter.h"

#include <numeric>
#include <utility>

namespace lanewise {

// The importer has reported what cannot run, so a shape error that only now comes to light waits for the run.
Rewriter::Rewriter(Graph& graph)
    : Builder(graph, Scope::kSubgraph), uses_(count_uses(graph)), replacements_(graph.values.size()) {
  std::iota(replacements_.begin(), replacements_.end(), 0);
}

void Rewriter::apply(Graph& graph, Rule rule) {
  Rewriter rewriter(graph);
  for (std::deque<Node> pending = std::exchange(graph.nodes, {}); !pending.empty(); pending.pop_front()) {
    Node& node = pending.front();
    for (ValueId& input : node.inputs) {
      if (input != kNoValue) input = rewriter.replacements_[input];
    }
    rewriter.set_origin(node.name, node.origin);
    const Node label{.type = node.type, .name = node.name, .origin = node.origin};
    try {
      if (!rule(rewriter, node)) rewriter.append(std::move(node));
    } catch (Error& error) {
      error.add_context(label.describe());
      throw;
    }
  }
  for (ValueId& output : graph.outputs) output = rewriter.replacements_[output];
  remove_unused(graph);
}

bool Rewriter::replace(ValueId old, ValueId fresh) {
  replacements_[old] = fresh;
  if (static_cast<size_t>(fresh) >= uses_.size()) uses_.resize(graph().values.size());
  uses_[fresh] += uses_[old];
  Value& value = graph().values[fresh];
  if (value.name.empty()) {
    value.name = graph().values[old].name;
    value.named_order = graph().values[old].named_order;
    value.named_signed = graph().values[old].named_signed;
  }
  return true;
}

int Rewriter::uses(ValueId id) const { return static_cast<size_t>(id) < uses_.size() && uses_[id] > 0 ? uses_[id] : 1; }

const Node* Rewriter::producer_of(ValueId id, OpRef op) const {
  const Node* node = producer(id);
  return node && node->is(op) ? node : nullptr;
}

const Node* Rewriter::sole_producer(ValueId id, OpRef op) const {
  const Node* node = producer_of(id, op);
  return node && uses(id) == 1 ? node : nullptr;
}

std::optional<double> Rewriter::scalar_value(ValueId id) const {
  const Constant* constant = id == kNoValue ? nullptr : (*this)[id].constant.get();
  if (!constant || constant->shape().count() != 1 || constant->type() == ElementType::kComplex64) return std::nullopt;
  return constant->load().real_at(0);
}

void for_each_graph(Graph& graph, FunctionRef<void(Graph&)> visit) {
  for (Node& node : graph.nodes) {
    for (Graph& subgraph : node.subgraphs) for_each_graph(subgraph, visit);
  }
  visit(graph);
}

}  // namespace lanewise

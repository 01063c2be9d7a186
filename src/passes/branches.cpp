#include "passes/branches.h"

#include <algorithm>
#include <unordered_map>

#include "ops/standard/ops.h"

namespace lanewise {
namespace {

class BranchCopy {
 public:
  /// `captured` gathers the values that either branch takes from outside.
  BranchCopy(const Builder& outer, const Way& way, std::vector<ValueId>& captured)
      : outer_(outer), way_(way), captured_(captured) {
    for (const ValueId result : way.results) graph_.outputs.push_back(copy(result));
  }

  /// Once both branches have been copied.
  Graph finish() {
    std::vector<ValueId> inputs;
    for (const ValueId id : captured_) inputs.push_back(as_input(id));
    graph_.inputs = std::move(inputs);
    return std::move(graph_);
  }

 private:
  ValueId as_input(ValueId id) {
    const auto [entry, is_new] = inputs_.try_emplace(id);
    if (is_new) entry->second = builder_.input(outer_[id].type, outer_[id].shape);
    return entry->second;
  }

  ValueId copy(ValueId id) {
    if (id == kNoValue) return id;
    if (outer_[id].constant) return builder_.constant(outer_[id].constant);
    if (!way_.is_inner(id)) {
      if (std::ranges::find(captured_, id) == captured_.end()) captured_.push_back(id);
      return as_input(id);
    }
    if (const auto found = copies_.find(id); found != copies_.end()) return found->second;
    const Node& node = *outer_.producer(id);
    std::vector<ValueId> inputs;
    for (const ValueId input : node.inputs) inputs.push_back(copy(input));
    builder_.set_origin(node.name, node.origin);
    const std::vector<ValueId> outputs =
        builder_.add_with_outputs(*node.op, inputs, node.outputs.size(), node.attributes);
    for (size_t i = 0; i < outputs.size(); ++i) copies_[node.outputs[i]] = outputs[i];
    return copies_[id];
  }

  const Builder& outer_;
  const Way& way_;
  std::vector<ValueId>& captured_;
  Graph graph_;
  Builder builder_{graph_, Builder::Scope::kSubgraph};
  /// Both are by the outer value.
  std::unordered_map<ValueId, ValueId> inputs_;
  std::unordered_map<ValueId, ValueId> copies_;
};

}  // namespace

std::vector<ValueId> add_if(Builder& graph, ValueId condition, const Way& then_way, const Way& else_way,
                            void (*finish)(Graph&)) {
  std::vector<ValueId> inputs;
  BranchCopy then_copy(graph, then_way, inputs);
  BranchCopy else_copy(graph, else_way, inputs);
  std::vector<Graph> branches;
  branches.push_back(then_copy.finish());
  branches.push_back(else_copy.finish());
  if (finish) finish(branches[0]);
  inputs.insert(inputs.begin(), condition);
  return graph.add_with_outputs(ops::If, inputs, then_way.results.size(), {}, std::move(branches));
}

}  // namespace lanewise

#include "passes/simplify.h"

#include <algorithm>

#include "ops/registry.h"
#include "ops/standard/ops.h"
#include "passes/rewriter.h"
#include "passes/stored_matrix.h"

namespace lanewise {
namespace {

/// A Gather or Slice of a partly known shape is a constant if it picks only dimensions that are known.
bool fold_known_dims(Rewriter& rewriter, const Node& node) {
  const Node* shape = rewriter.producer_of(node.inputs[0], ops::Shape);
  if (!shape || !rewriter[shape->inputs[0]].shape || shape->attributes.has(attr::start) ||
      shape->attributes.has(attr::end))
    return false;
  const auto is_known = [&](ValueId id) { return id == kNoValue || rewriter[id].constant; };
  if (!std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_known)) return false;
  std::vector<ValueId> inputs = node.inputs;
  inputs[0] = rewriter.ints(rewriter[shape->inputs[0]].shape->span());
  const ValueId picked = rewriter.add(node.type, inputs, node.attributes);
  if (!rewriter[picked].constant) return false;
  const std::vector<int64_t> dims = rewriter[picked].constant->load().to_ints();
  return std::find(dims.begin(), dims.end(), kUnknownDim) == dims.end() && rewriter.replace(node, picked);
}

/// Puts the nodes of the branch that a constant condition chooses in the If's place.
bool inline_branch(Rewriter& rewriter, const Node& node) {
  const std::optional<double> condition = rewriter.scalar_value(node.inputs[0]);
  if (!condition) return false;
  const Graph& branch = node.subgraphs[*condition != 0 ? 0 : 1];
  std::vector<ValueId> outer(branch.values.size(), kNoValue);
  for (size_t i = 0; i < branch.inputs.size(); ++i) outer[branch.inputs[i]] = node.inputs[i + 1];
  const auto outer_value = [&](ValueId id) {
    if (id != kNoValue && outer[id] == kNoValue) outer[id] = rewriter.constant(branch.values[id].constant);
    return id == kNoValue ? id : outer[id];
  };
  for (const Node& inner : branch.nodes) {
    std::vector<ValueId> inputs(inner.inputs.size());
    std::transform(inner.inputs.begin(), inner.inputs.end(), inputs.begin(), outer_value);
    rewriter.set_origin(inner.name, inner.origin);
    const auto outputs =
        rewriter.add_with_outputs(*inner.op, inputs, inner.outputs.size(), inner.attributes, inner.subgraphs);
    for (size_t i = 0; i < outputs.size(); ++i) outer[inner.outputs[i]] = outputs[i];
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) rewriter.replace(node.outputs[i], outer_value(branch.outputs[i]));
  return true;
}

/// Whether a Slice with constant bounds takes every element, whatever the sizes that are not known turn out to be.
bool slices_nothing(const Rewriter& rewriter, const Node& node) {
  const Value& input = rewriter[node.inputs[0]];
  std::vector<int64_t> lists[4];
  for (size_t i = 0; i < 4; ++i) {
    if (node.input(i + 1) == kNoValue) continue;
    const ConstantPtr& list = rewriter[node.inputs[i + 1]].constant;
    if (!list || list->shape().count() > input.rank() || (i > 0 && list->shape().count() != std::ssize(lists[0])))
      return false;
    lists[i] = list->load().to_ints();
  }
  const auto& [starts, ends, axes, steps] = lists;
  for (size_t i = 0; i < starts.size(); ++i) {
    const int64_t axis = axes.empty() ? static_cast<int64_t>(i) : axes[i];
    if (!input.shape || axis < -input.rank() || axis >= input.rank()) return false;
    const int64_t size = (*input.shape)[resolve_axis(axis, input.rank())];
    const int64_t largest = limits::kMaxTensorBytes / std::max<int64_t>(static_cast<int64_t>(size_of(input.type)), 1);
    if (starts[i] != 0 || (!steps.empty() && steps[i] != 1) || ends[i] < (size == kUnknownDim ? largest : size))
      return false;
  }
  return true;
}

bool changes_nothing(const Rewriter& rewriter, const Node& node) {
  const Value& input = rewriter[node.inputs[0]];
  const Value& output = rewriter[node.outputs[0]];
  if (input.type != output.type) return false;
  if (node.is(ops::Slice)) return slices_nothing(rewriter, node);
  return node.is(ops::Cast) ||
         ((node.has(kView) || node.is(ops::Expand)) && input.is_static() && input.shape == output.shape);
}

/// Keeps a float16 table as it is, and widens only the rows that are looked up.
bool gather_halves(Rewriter& rewriter, const Node& node) {
  const ConstantPtr& table = rewriter[node.inputs[0]].constant;
  const ConstantPtr halves = table && table->bytes() > Constant::kSmallBytes ? halves_behind(*table) : nullptr;
  if (!halves) return false;
  Node narrow = node;
  narrow.inputs[0] = rewriter.constant(halves);
  return rewriter.replace(node, rewriter.add(ops::Cast, {rewriter.add_copy(narrow)}, {{attr::to, table->type()}}));
}

bool tidy(Rewriter& rewriter, const Node& node) {
  if (node.input(0) == kNoValue) return false;
  if ((node.is(ops::Gather) || node.is(ops::Slice)) && fold_known_dims(rewriter, node)) return true;
  if (node.is(ops::Gather)) return gather_halves(rewriter, node);
  if (node.is(ops::If)) return inline_branch(rewriter, node);
  return changes_nothing(rewriter, node) && rewriter.replace(node, node.inputs[0]);
}

}  // namespace

void simplify(Graph& graph) {
  remove_unused(graph);
  if (std::ranges::any_of(graph.nodes, [](const Node& node) { return node.has(kQuantized); })) {
    const std::vector<QuantizedPass> passes = linked_quantized_passes();
    if (passes.empty()) fail_not_linked("the passes for quantized graphs");
    for (const QuantizedPass pass : passes) pass(graph);
  }
  Rewriter::apply(graph, &tidy);
}

}  // namespace lanewise

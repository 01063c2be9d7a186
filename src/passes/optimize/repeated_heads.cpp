#include "passes/optimize/repeated_heads.h"

#include <algorithm>

#include "ops/standard/ops.h"
#include "passes/pattern.h"

namespace lanewise {
namespace {

using namespace pattern;

constexpr Symbol expansion{0};
constexpr Symbol new_axis{1};
constexpr Pattern kRepetition = op(ops::Reshape, op(ops::Expand, op(ops::Unsqueeze).as(new_axis)).as(expansion));

/// An element of a list of sizes: a number, or one axis of a tensor's shape, or neither if it cannot be traced.
struct Size {
  std::optional<int64_t> number;
  ValueId tensor = kNoValue;
  int axis = 0;

  bool is_known() const { return number || tensor != kNoValue; }
  bool operator==(const Size&) const = default;
};

/// Traces the short integer lists that exporters build from Shape nodes.
class SizeTracer {
 public:
  explicit SizeTracer(const Rewriter& graph) : graph_(graph) {}

  Size axis_of(ValueId tensor, int axis) const {
    const int64_t dim = (*graph_[tensor].shape)[axis];
    return dim == kUnknownDim ? Size{.tensor = tensor, .axis = axis} : Size{dim};
  }

  Size element(ValueId list, int64_t index) {
    const int64_t count = count_of(list);
    if (count == 1) index = 0;
    if (--steps_left_ < 0 || index < 0 || index >= count || !is_integer(graph_[list].type)) return {};
    if (const ConstantPtr& constant = graph_[list].constant)
      return {constant->load().int_at(static_cast<size_t>(index))};
    const Node* node = graph_.producer(list);
    if (!node) return {};
    const ValueId first = node->input(0);
    if (node->is(ops::Reshape) || node->is(ops::Unsqueeze) || node->is(ops::Squeeze)) return element(first, index);
    if (node->is(ops::Shape)) return from_shape(*node, index);
    if (node->is(ops::Concat)) return from_concat(*node, index);
    if (node->is(ops::Where)) return from_where(*node, index);
    if (node->is(ops::Gather) && graph_[first].rank() == 1) {
      const int64_t position = element(node->input(1), index).number.value_or(INT32_MAX);
      return element(first, position < 0 ? position + count_of(first) : position);
    }
    return {};
  }

 private:
  /// -1 for anything but a scalar or a list of known length.
  int64_t count_of(ValueId list) const {
    const Value& value = graph_[list];
    return value.is_static() && value.rank() <= 1 ? value.shape->count() : -1;
  }

  Size from_shape(const Node& node, int64_t index) const {
    const int rank = graph_[node.input(0)].rank();
    if (rank < 0) return {};
    const int64_t start = node.attributes[attr::start];
    return axis_of(node.input(0),
                   static_cast<int>(std::clamp<int64_t>(start < 0 ? start + rank : start, 0, rank) + index));
  }

  Size from_concat(const Node& node, int64_t index) {
    for (const ValueId part : node.inputs) {
      if (index < count_of(part)) return element(part, index);
      index -= count_of(part);
    }
    return {};
  }

  /// PyTorch replaces each -1 of an Expand's sizes with 1.
  Size from_where(const Node& node, int64_t index) {
    const Node* equal = graph_.producer_of(node.input(0), ops::Equal);
    if (!equal || element(equal->input(1), index).number != -1) return {};
    const Size tested = element(equal->input(0), index);
    return tested.is_known() ? element(node.input(tested.number == -1 ? 1 : 2), index) : Size{};
  }

  const Rewriter& graph_;
  /// Bounds both the time and the depth, whatever the graph.
  int steps_left_ = 400;
};

}  // namespace

RepeatedHeads find_repeated_heads(Rewriter& graph, ValueId value) {
  const std::optional<Match> found = match(graph, value, kRepetition);
  if (!found) return {value};
  const Node* reshape = found->root;
  const Node* expand = &found->node(expansion);
  const Node* unsqueeze = &found->node(new_axis);
  const ValueId source = unsqueeze->input(0);
  if (graph[source].rank() != 4 || graph[value].rank() != 4 || graph[expand->outputs[0]].rank() != 5) return {value};

  SizeTracer tracer(graph);
  const int64_t added_axis = tracer.element(unsqueeze->input(1), 0).number.value_or(0);
  const int64_t repeats = tracer.element(expand->input(1), 2).number.value_or(0);
  bool only_repeats = (added_axis == 2 || added_axis == -3) && repeats > 0 && graph[expand->input(1)].shape == Shape{5};
  for (int axis = 0; axis < 4 && only_repeats; ++axis) {
    const Size own = tracer.axis_of(source, axis);
    const Size expanded = tracer.element(expand->input(1), axis < 2 ? axis : axis + 1);
    // With the other three axes kept, the heads take up the rest.
    only_repeats =
        (expanded == own || expanded.number == 1) && (axis == 1 || tracer.element(reshape->input(1), axis) == own);
  }
  return only_repeats ? RepeatedHeads{source, repeats} : RepeatedHeads{value};
}

}  // namespace lanewise

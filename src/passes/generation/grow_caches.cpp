#include "passes/generation/grow_caches.h"

#include <algorithm>
#include <unordered_set>

#include "ops/registry.h"
#include "ops/standard/ops.h"
#include "ops/transformer/positions.h"
#include "passes/generation/producer.h"
#include "passes/rewriter.h"

namespace lanewise {
namespace {

/// What a cache is called in one graph, and the operator that makes the one from the other, if any does.
struct Passage {
  const Graph* graph = nullptr;
  ValueId past = kNoValue;
  ValueId present = kNoValue;
  OpRef adder;
};

bool adds_tokens(const Node& node, ValueId past) {
  const bool is_concat = node.is(ops::Concat) && node.inputs.size() == 2;
  if (!is_concat && (!node.is(ops::WriteCache) || node.attributes[attr::circular])) return false;
  const int64_t axis = node.attributes[is_concat ? attr::axis : attr::cache_axis];
  return node.inputs[0] == past && (axis == 2 || axis == -2) &&
         (is_concat || (node.input(2) != kNoValue && node.input(3) != kNoValue));
}

/// Whether all who read the elements of `id` are `reader`, once, or else attend to them.
bool is_read_only_by(const Graph& graph, ValueId id, const Node* reader, bool may_attend) {
  int reads = 0;
  for (const Node& node : graph.nodes) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const bool attends = node.is(ops::Attention) && (i == AttentionLayout::kKey || i == AttentionLayout::kValue);
      if (node.inputs[i] != id || node.is(ops::Shape) || (attends && may_attend)) continue;
      if (&node != reader || ++reads > 1) return false;
    }
  }
  return true;
}

/// Lists the graphs that a cache passes through, branches first. One that has no use for the past, such as the first
/// step of a merged decoder, only has its output transposed.
bool trace(Graph& graph, ValueId past, ValueId present, std::vector<Passage>& passages) {
  Node* node = find_producer(graph, present);
  if (!node || graph.values[present].type != ElementType::kFloat32 || graph.values[past].rank() != 4 ||
      std::ranges::count(graph.outputs, past) != 0 || std::ranges::count(graph.outputs, present) != 1) {
    return false;
  }
  if (!node->is(ops::If) && !adds_tokens(*node, past)) node = nullptr;
  if (!is_read_only_by(graph, past, node, false)) return false;
  if (node ? !is_read_only_by(graph, present, nullptr, true) : graph.values[present].rank() != 4) return false;
  if (node && node->is(ops::If)) {
    const auto input = std::ranges::find(node->inputs, past) - node->inputs.begin();
    const auto output = std::ranges::find(node->outputs, present) - node->outputs.begin();
    if (input == 0 || input == std::ssize(node->inputs)) return false;
    for (Graph& branch : node->subgraphs) {
      if (!trace(branch, branch.inputs[input - 1], branch.outputs[output], passages)) return false;
    }
  }
  passages.push_back({&graph, past, present, node ? node->type : OpRef()});
  return true;
}

ValueId in_cache_order(Builder& builder, ValueId id) {
  const Node* transpose = find_producer(builder.graph(), id);
  const bool undoes =
      transpose && transpose->is(ops::Transpose) && Shape(transpose->attributes[attr::perm]) == cache_order();
  return undoes ? transpose->input(0) : builder.add(ops::Transpose, {id}, {{attr::perm, cache_order()}});
}

/// Turns the Shape of a reordered cache into a Gather that gives the dims as they were.
void restore_dims(Builder& builder, Node& shape) {
  const auto bound = [](int64_t axis) {
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + 4 : axis, 0, 4));
  };
  const int start = bound(shape.attributes[attr::start]);
  const int end = bound(shape.attributes[attr::end]);
  const ValueId axes = builder.ints(cache_order().slice(start, std::max(start, end)).span());
  shape.inputs = {builder.add(ops::Shape, {shape.input(0)}), axes};
  shape.op = &definition_of(shape.type = ops::Gather);
  shape.attributes = {};
}

/// Not through a Rewriter, which would work out every value's type and shape again: a backend's fused nodes cannot.
void rewrite(Graph& graph, std::span<const Passage> passages) {
  Builder builder(graph, Builder::Scope::kSubgraph);
  std::unordered_set<ValueId> reordered;
  const auto reorder = [&](ValueId id) {
    std::optional<Shape>& shape = graph.values[id].shape;
    if (shape && shape->rank() == 4) shape = shape->permuted(cache_order());
    graph.values[id].named_order = cache_order();
    reordered.insert(id);
  };
  for (const Passage& passage : passages) {
    if (passage.graph != &graph) continue;
    reorder(passage.past);
    if (passage.adder) {
      reorder(passage.present);
    } else {
      *std::ranges::find(graph.outputs, passage.present) =
          builder.add(ops::Transpose, {passage.present}, {{attr::perm, cache_order()}});
    }
  }
  if (reordered.empty()) return;
  for (Node& node : std::exchange(graph.nodes, {})) {
    const auto is_reordered = [&](size_t input) { return reordered.contains(node.input(input)); };
    builder.set_origin(node.name, node.origin);
    if (node.is(ops::Attention)) {
      const int swapped = (is_reordered(AttentionLayout::kKey) ? kKeyTokensFirst : 0) |
                          (is_reordered(AttentionLayout::kValue) ? kValueTokensFirst : 0);
      node.attributes.set({attr::tokens_first, node.attributes[attr::tokens_first] ^ swapped});
    } else if (is_reordered(0) && node.is(ops::Shape)) {
      restore_dims(builder, node);
    } else if (is_reordered(0) && !node.is(ops::If)) {
      node.op = &grow_cache_definition();
      node.type = ops::GrowCache;
      node.attributes = {{attr::cache_axis, 1}};
      node.inputs[1] = in_cache_order(builder, node.inputs[1]);
    }
    graph.nodes.push_back(std::move(node));
  }
  remove_unused(graph);
}

}  // namespace

Shape cache_order() { return {0, 2, 1, 3}; }

bool widen_cache(Graph& graph, const CacheEnds& cache) {
  ValueId& input = graph.inputs[cache.input];
  ValueId& output = graph.outputs[cache.output];
  if (graph.values[input].type != ElementType::kFloat16 || count_uses(graph)[input] != 1) return false;
  const auto is_float = [&](ValueId id) { return graph.values[id].type == ElementType::kFloat32; };
  const auto widening = std::ranges::find_if(graph.nodes, [&](const Node& node) { return node.input(0) == input; });
  const Node* narrowing = find_producer(graph, output);
  if (widening == graph.nodes.end() || !widening->is(ops::Cast) || !is_float(widening->outputs[0]) || !narrowing ||
      !narrowing->is(ops::Cast) || !is_float(narrowing->inputs[0])) {
    return false;
  }
  input = widening->outputs[0];
  output = narrowing->inputs[0];
  graph.nodes.erase(widening);
  return true;
}

void grow_caches(Graph& graph, std::vector<CacheEnds>& caches) {
  std::vector<Passage> passages;
  for (CacheEnds& cache : caches) {
    const ValueId past = graph.inputs[cache.input];
    std::vector<Passage> found;
    cache.grows = graph.values[past].type == ElementType::kFloat32 &&
                  trace(graph, past, graph.outputs[cache.output], found) &&
                  std::ranges::any_of(found, [](const Passage& each) { return each.adder && each.adder != ops::If; });
    if (cache.grows) passages.insert(passages.end(), found.begin(), found.end());
  }
  for_each_graph(graph, [&](Graph& each) { rewrite(each, passages); });
}

}  // namespace lanewise

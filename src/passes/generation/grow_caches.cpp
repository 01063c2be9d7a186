#include "passes/generation/grow_caches.h"

#include <algorithm>
#include <unordered_set>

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

ValueId in_cache_order(Rewriter& graph, ValueId id) {
  const Node* transpose = graph.producer_of(id, ops::Transpose);
  if (transpose && Shape(transpose->attributes[attr::perm]) == cache_order()) return transpose->input(0);
  return graph.add(ops::Transpose, {id}, {{attr::perm, cache_order()}});
}

ValueId shape_before_reordering(Rewriter& graph, const Node& shape) {
  const auto bound = [](int64_t axis) {
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + 4 : axis, 0, 4));
  };
  const int start = bound(shape.attributes[attr::start]);
  const int end = bound(shape.attributes[attr::end]);
  const ValueId axes = graph.ints(cache_order().slice(start, std::max(start, end)).span());
  return graph.add(ops::Gather, {graph.add(ops::Shape, {shape.input(0)}), axes});
}

void rewrite(Graph& graph, std::span<const Passage> passages) {
  std::unordered_set<ValueId> reordered;
  std::vector<size_t> to_transpose;
  for (const Passage& passage : passages) {
    if (passage.graph != &graph) continue;
    std::optional<Shape>& shape = graph.values[passage.past].shape;
    if (shape) shape = shape->permuted(cache_order());
    reordered.insert(passage.past);
    if (passage.adder) {
      reordered.insert(passage.present);
      graph.values[passage.present].named_order = cache_order();
    } else {
      to_transpose.push_back(std::ranges::find(graph.outputs, passage.present) - graph.outputs.begin());
    }
  }
  if (reordered.empty()) return;
  Builder builder(graph, Builder::Scope::kSubgraph);
  for (const size_t output : to_transpose) {
    graph.outputs[output] = builder.add(ops::Transpose, {graph.outputs[output]}, {{attr::perm, cache_order()}});
  }
  Rewriter::apply(graph, [&](Rewriter& rewriter, const Node& node) {
    const auto is_reordered = [&](size_t input) { return reordered.contains(node.input(input)); };
    if (node.is(ops::Shape)) return is_reordered(0) && rewriter.replace(node, shape_before_reordering(rewriter, node));
    const bool attends = node.is(ops::Attention);
    if (!attends && (!is_reordered(0) || node.is(ops::If))) return false;
    Node changed = node;
    if (attends) {
      const int swapped = (is_reordered(AttentionLayout::kKey) ? kKeyTokensFirst : 0) |
                          (is_reordered(AttentionLayout::kValue) ? kValueTokensFirst : 0);
      changed.attributes.set({attr::tokens_first, node.attributes[attr::tokens_first] ^ swapped});
    } else {
      changed.op = &grow_cache_definition();
      changed.type = ops::GrowCache;
      changed.attributes = {{attr::cache_axis, 1}};
      changed.inputs[1] = in_cache_order(rewriter, node.inputs[1]);
    }
    rewriter.append(std::move(changed));
    return true;
  });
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

void grow_caches(Graph& graph, std::span<CacheEnds> caches) {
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

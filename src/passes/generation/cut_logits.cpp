#include "passes/generation/cut_logits.h"

#include "ops/builder.h"
#include "ops/quantized/ops.h"
#include "ops/standard/ops.h"
#include "passes/generation/producer.h"

namespace lanewise {
namespace {

/// As far as a product, its scale and bias, a cap on the logits and a cast go.
constexpr size_t kMaxCutNodes = 8;

bool is_product(const Node& node) {
  return node.is(ops::MatMul) || node.is(ops::QuantizedMatMul) || node.is(ops::MatMulNBits);
}

/// The node's one input that has positions, if it treats each of them by itself.
ValueId input_with_positions(const Graph& graph, const Node& node) {
  if (!is_product(node) && !node.has(kElementwise)) return kNoValue;
  ValueId found = kNoValue;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == kNoValue || (i > 0 && node.is(ops::MatMulNBits))) continue;
    const int rank = graph.values[node.inputs[i]].rank();
    if (rank == 3 && found == kNoValue && (i == 0 || !is_product(node))) {
      found = node.inputs[i];
    } else if (rank < 0 || rank > (i == 1 && is_product(node) ? 2 : 1)) {
      return kNoValue;
    }
  }
  return found;
}

}  // namespace

void cut_logits(Graph& graph, size_t output) {
  Builder builder(graph, Builder::Scope::kSubgraph);
  const ValueId start = builder.input(ElementType::kInt64, Shape{1});
  ValueId value = graph.outputs[output];
  Node* node = find_producer(graph, value);
  if (node && node->is(ops::If) && count_uses(graph)[value] == 1) {
    node->inputs.push_back(start);
    const auto inner = static_cast<size_t>(std::ranges::find(node->outputs, value) - node->outputs.begin());
    for (Graph& branch : node->subgraphs) cut_logits(branch, inner);
    if (std::optional<Shape>& shape = graph.values[value].shape; shape && shape->rank() == 3) (*shape)[1] = kUnknownDim;
    return;
  }

  // The nodes after the cut, last first, each with the input that leads there.
  std::vector<std::pair<const Node*, ValueId>> later;
  for (; node && later.size() < kMaxCutNodes; node = find_producer(graph, value)) {
    const ValueId input = input_with_positions(graph, *node);
    if (input == kNoValue) break;
    later.emplace_back(node, value = input);
    if (is_product(*node)) break;
  }
  value = builder.add(ops::Slice, {value, start, builder.ints({INT64_MAX}), builder.ints({1})});
  for (auto step = later.rbegin(); step != later.rend(); ++step) {
    Node copy = *step->first;
    std::ranges::replace(copy.inputs, step->second, value);
    value = builder.add_copy(std::move(copy));
    graph.values[value].name = graph.values[step->first->outputs[0]].name;
  }
  graph.outputs[output] = value;
  remove_unused(graph);
}

}  // namespace lanewise

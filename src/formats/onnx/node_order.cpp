#include "formats/onnx/node_order.h"

#include <string_view>
#include <unordered_map>

namespace lanewise::onnx {
namespace {

using Producers = std::unordered_map<std::string_view, size_t>;

Producers find_producers(const GraphProto& graph) {
  Producers producers;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string& output : graph.nodes[i].outputs) {
      if (!output.empty()) producers.emplace(output, i);
    }
  }
  return producers;
}

/// Appends the node's inputs, and the names that its subgraphs take from outside.
void append_reads(const NodeProto& node, std::vector<std::string_view>& reads) {
  for (const std::string& input : node.inputs) reads.emplace_back(input);
  for (const AttributeProto& attribute : node.attributes) {
    if (!attribute.graph) continue;
    const GraphProto& graph = *attribute.graph;
    Producers own = find_producers(graph);
    for (const ValueInfoProto& input : graph.inputs) own.emplace(input.name, 0);
    for (const TensorProto& initializer : graph.initializers) own.emplace(initializer.name, 0);
    std::vector<std::string_view> inner_reads;
    for (const NodeProto& inner : graph.nodes) append_reads(inner, inner_reads);
    for (const ValueInfoProto& output : graph.outputs) inner_reads.emplace_back(output.name);
    for (const std::string_view name : inner_reads) {
      if (own.emplace(name, 0).second) reads.push_back(name);
    }
  }
}

}  // namespace

void sort_nodes(GraphProto& graph) {
  enum State : uint8_t { kUnseen, kOpen, kPlaced };
  const Producers producers = find_producers(graph);
  std::vector<uint8_t> states(graph.nodes.size(), kUnseen);
  std::vector<size_t> order;
  std::vector<size_t> stack;
  for (size_t i = graph.nodes.size(); i-- > 0;) stack.push_back(i);
  std::vector<std::string_view> reads;
  while (!stack.empty()) {
    const size_t index = stack.back();
    if (states[index] != kUnseen) {
      stack.pop_back();
      if (states[index] == kOpen) order.push_back(index);
      states[index] = kPlaced;
      continue;
    }
    states[index] = kOpen;
    reads.clear();
    append_reads(graph.nodes[index], reads);
    for (const std::string_view name : reads) {
      const auto found = producers.find(name);
      if (found != producers.end() && states[found->second] == kUnseen) stack.push_back(found->second);
    }
  }
  std::vector<NodeProto> sorted;
  sorted.reserve(order.size());
  for (const size_t index : order) sorted.push_back(std::move(graph.nodes[index]));
  graph.nodes = std::move(sorted);
}

}  // namespace lanewise::onnx

#include "graph_text.h"

#include "base/text.h"

namespace lanewise {
namespace {

using Remark = FunctionRef<std::string(const Graph&, const Node&)>;

std::string type_text(const Value& value) { return value.shape ? text(value.type, *value.shape) : text(value.type); }

std::string operands_text(const Graph& graph, std::span<const ValueId> ids) {
  std::string list;
  for (const ValueId id : ids) {
    const Value* value = id == kNoValue ? nullptr : &graph.values[id];
    append_listed(list, !value ? "_" : value->constant ? type_text(*value) : text("%", id));
  }
  return list;
}

std::string results_text(const Graph& graph, std::span<const ValueId> ids) {
  std::string list;
  for (const ValueId id : ids) append_listed(list, text("%", id, ": ", type_text(graph.values[id])));
  return list;
}

std::string attribute_text(const Attributes::Entry& entry) {
  if (const auto* integer = std::get_if<int64_t>(&entry.value)) return text(entry.key->name, "=", *integer);
  if (const auto* real = std::get_if<double>(&entry.value)) return text(entry.key->name, "=", *real);
  if (const auto* list = std::get_if<std::vector<int64_t>>(&entry.value))
    return text(entry.key->name, "=", Ints(*list));
  return entry.key->name;
}

void append_graph(const Graph& graph, const std::string& indent, Remark remark, std::string& out) {
  out += text(indent, "inputs ", results_text(graph, graph.inputs), "\n");
  for (const Node& node : graph.nodes) {
    out += text(indent, results_text(graph, node.outputs), " = ", node.type->name, "(",
                operands_text(graph, node.inputs), ")");
    for (const Attributes::Entry& entry : node.attributes.entries()) out += " " + attribute_text(entry);
    out += text(node.epilogue ? " +epilogue" : "", "  # ", Quoted{node.name}, remark(graph, node), "\n");
    for (const Graph& subgraph : node.subgraphs) append_graph(subgraph, indent + "  ", remark, out);
  }
  out += text(indent, "outputs ", operands_text(graph, graph.outputs), "\n");
}

}  // namespace

std::string graph_text(const Graph& graph, Remark remark) {
  std::string out;
  append_graph(graph, "", remark, out);
  return out;
}

}  // namespace lanewise

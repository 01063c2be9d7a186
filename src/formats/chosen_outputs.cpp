#include "formats/chosen_outputs.h"

#include <algorithm>

#include "base/error.h"
#include "base/near_names.h"
#include "ops/quantized/ops.h"

namespace lanewise {
namespace {

Port inner_port(const Graph& graph, ValueId id) {
  const Value& value = graph.values[id];
  Port port{.name = value.name, .type = value.type, .shape = value.shape};
  for (const Node& node : graph.nodes) {
    if (node.outputs[0] == id && node.attributes.has(attr::output)) port.quantization = node.attributes[attr::output];
    if (node.input(0) == id && node.attributes.has(attr::input)) port.quantization = node.attributes[attr::input];
  }
  return port;
}

}  // namespace

void choose_outputs(Model& model, std::span<const std::string> names) {
  if (names.empty()) return;
  Graph& graph = model.graph;
  std::vector<std::string_view> known;
  for (const Port& port : model.outputs) known.push_back(port.name);
  for (const Value& value : graph.values) known.push_back(value.name);

  std::vector<Port> ports;
  std::vector<ValueId> values;
  for (const std::string& name : names) {
    const auto position = static_cast<size_t>(std::ranges::find(known, name) - known.begin());
    if (name.empty() || position == known.size()) {
      fail(ErrorCode::kInvalidOption, "the option outputs names ", Quoted{name},
           ", but the model's main graph has no such tensor. The nearest names are: ", list_near_names(name, known),
           ".");
    }
    const bool is_output = position < model.outputs.size();
    values.push_back(is_output ? graph.outputs[position] : static_cast<ValueId>(position - model.outputs.size()));
    ports.push_back(is_output ? model.outputs[position] : inner_port(graph, values.back()));
  }
  // The states follow the outputs.
  values.insert(values.end(), graph.outputs.begin() + std::ssize(model.outputs), graph.outputs.end());
  graph.outputs = std::move(values);
  model.outputs = std::move(ports);
}

}  // namespace lanewise

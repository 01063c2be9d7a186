#include "formats/onnx/quantized_ports.h"

#include <optional>

#include "ops/quantized/ops.h"

namespace lanewise::onnx {
namespace {

/// What the nodes say of one value: nothing, one quantization, or null when they disagree.
using Verdict = std::optional<QuantizationPtr>;

void hear(Verdict& verdict, const QuantizationPtr& claim) {
  verdict = !verdict || (*verdict && claim && **verdict == *claim) ? claim : nullptr;
}

bool has_one_scale(const Verdict& verdict) { return verdict && *verdict && !(*verdict)->is_per_axis(); }

/// These lie between a port and a window, or follow the last layer.
bool rearranges(const Node& node) { return node.is(ops::Transpose) || node.is(ops::Reshape) || node.is(ops::Flatten); }

}  // namespace

void describe_quantized_ports(Model& model) {
  const Graph& graph = model.graph;
  std::vector<Verdict> as_read(graph.values.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    // A plain sum of products has a zero point for its input, but no scale.
    const bool has_scale =
        node->attributes.has(attr::input) && graph.values[node->outputs[0]].type != ElementType::kInt32;
    if (has_scale) hear(as_read[node->inputs[0]], node->attributes[attr::input]);
    const Verdict& later = as_read[node->outputs[0]];
    if (rearranges(*node) && has_one_scale(later)) hear(as_read[node->inputs[0]], *later);
  }
  std::vector<Verdict> as_written(graph.values.size());
  for (const Node& node : graph.nodes) {
    Verdict& verdict = as_written[node.outputs[0]];
    if (node.attributes.has(attr::output)) verdict = node.attributes[attr::output];
    if (rearranges(node) && has_one_scale(as_written[node.inputs[0]])) verdict = as_written[node.inputs[0]];
  }
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    model.inputs[i].quantization = as_read[graph.inputs[i]].value_or(nullptr);
  }
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    model.outputs[i].quantization = as_written[graph.outputs[i]].value_or(nullptr);
  }
}

}  // namespace lanewise::onnx

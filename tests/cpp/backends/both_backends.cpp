#include "backends/both_backends.h"

#include <algorithm>

#include "runtime/session.h"

namespace lanewise::op_test {
namespace {

std::vector<Tensor> run_graph(const GraphRecipe& recipe, bool is_static, const SessionOptions& options, int runs,
                              std::string& kernels) {
  Model model;
  FedGraph graph(model.graph, is_static);
  model.graph.outputs = recipe(graph);
  const auto port_of = [&](ValueId id) { return Port{text("value", id), graph[id].type, graph[id].shape}; };
  for (const ValueId id : model.graph.inputs) model.inputs.push_back(port_of(id));
  for (const ValueId id : model.graph.outputs) model.outputs.push_back(port_of(id));
  const Inputs fed = graph.fed();
  Session session(std::move(model), options);
  std::vector<NamedTensor> inputs;
  for (size_t i = 0; i < fed.size(); ++i) inputs.push_back({session.inputs()[i].name, fed[i]});
  for (int run = 1; run < runs; ++run) session.run(inputs);
  const std::vector<Tensor> outputs = session.run(inputs, {.profile = true});
  kernels.clear();
  for (const NodeProfile& node : session.profile()) kernels += text(node.kernel, " ");
  return outputs;
}

}  // namespace

ValueId FedGraph::feed(const Tensor& tensor) {
  if (!tensor) return kNoValue;
  fed_.push_back(tensor);
  return input(tensor.type, is_static_ ? tensor.shape : Shape::filled(tensor.rank(), kUnknownDim));
}

Comparison compare_backends(const GraphRecipe& recipe, bool is_static, const char* tile) {
  Comparison comparison;
  const std::vector<Tensor> expected = run_graph(recipe, is_static, {.backends = {"reference"}}, 1, comparison.kernels);
  const SessionOptions tuned{.backend_options = {{"simd", {{"tile", tile}}}}};
  const std::vector<Tensor> actual = run_graph(recipe, is_static, tuned, 2, comparison.kernels);
  for (size_t i = 0; i < expected.size(); ++i) {
    comparison.difference = std::max(comparison.difference, difference(actual[i], expected[i]));
  }
  return comparison;
}

Tensor Dice::integers(ElementType type, const Shape& shape, int64_t low, int64_t high) {
  const Tensor tensor = Tensor::allocate(type, shape);
  for (size_t i = 0, count = tensor.count(); i < count; ++i) tensor.set_int(i, between(low, high));
  return tensor;
}

}  // namespace lanewise::op_test

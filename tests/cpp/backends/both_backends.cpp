#include "backends/both_backends.h"

#include <algorithm>

#include "platform/thread_pool.h"

namespace lanewise::op_test {
namespace {

std::vector<Tensor> run_graph(const GraphRecipe& recipe, bool is_static, const SessionOptions& options, int runs,
                              std::string& kernels) {
  auto [model, fed] = make_model(recipe, is_static);
  Session session(std::move(model), options);
  for (int run = 1; run < runs; ++run) session.run(fed);
  const std::vector<Tensor> outputs = session.run(fed, {.profile = true});
  kernels.clear();
  for (const NodeProfile& node : session.profile(false)) kernels += text(node.kernel, " ");
  return outputs;
}

}  // namespace

ValueId FedGraph::feed(const Tensor& tensor) {
  if (!tensor) return kNoValue;
  fed_.push_back(tensor);
  return input(tensor.type, is_static_ ? tensor.shape : Shape::filled(tensor.rank(), kUnknownDim));
}

FedModel make_model(const GraphRecipe& recipe, bool is_static) {
  Model model;
  FedGraph graph(model.graph, is_static);
  model.graph.outputs = recipe(graph);
  const auto port_of = [&](ValueId id) { return Port{text("value", id), graph[id].type, graph[id].shape}; };
  for (const ValueId id : model.graph.inputs) model.inputs.push_back(port_of(id));
  for (const ValueId id : model.graph.outputs) model.outputs.push_back(port_of(id));
  return {std::move(model), graph.fed()};
}

int Comparison::count(std::string_view kernel) const {
  int found = 0;
  for (size_t at = kernels.find(kernel); at != std::string::npos; at = kernels.find(kernel, at + 1)) ++found;
  return found;
}

Comparison compare_backends(const GraphRecipe& recipe, bool is_static, const char* tile) {
  return compare_backends(recipe, is_static, SessionOptions{.backend_options = {{"simd", {{"tile", tile}}}}});
}

Comparison compare_backends(const GraphRecipe& recipe, bool is_static, const SessionOptions& options) {
  start_threads(options.threads);
  Comparison comparison;
  const std::vector<Tensor> expected = run_graph(recipe, is_static, {.backends = {"reference"}}, 1, comparison.kernels);
  const std::vector<Tensor> actual = run_graph(recipe, is_static, options, 2, comparison.kernels);
  for (size_t i = 0; i < expected.size(); ++i) {
    comparison.difference = std::max(comparison.difference, difference(actual[i], expected[i]));
  }
  return comparison;
}

SessionOptions Dice::options() {
  return {.threads = static_cast<int>(pick({1, 2, 3})),
          .backend_options = {
              {"simd", {{"tile", one_in(2) ? "wide" : "narrow"}, {"cpuModel", one_in(3) ? "simd" : "auto"}}}}};
}

Tensor Dice::integers(ElementType type, const Shape& shape, int64_t low, int64_t high) {
  const Tensor tensor = Tensor::allocate(type, shape);
  for (size_t i = 0, count = tensor.count(); i < count; ++i) tensor.set_int(i, between(low, high));
  return tensor;
}

}  // namespace lanewise::op_test

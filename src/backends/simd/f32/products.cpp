#include "backends/simd/f32/products.h"

#include <algorithm>

#include "backends/simd/f32/fused_ops.h"
#include "backends/simd/f32/winograd_choice.h"

namespace lanewise {
namespace {

bool all_equal(std::span<const int64_t> values, int64_t expected) {
  return std::all_of(values.begin(), values.end(), [&](int64_t value) { return value == expected; });
}

/// Weights and a bias that fit each other. Any others are left to the reference backend, whose run reports them.
bool fits_convolution(const Graph& graph, const Node& node) {
  if (!Weights::are_constant(graph, node)) return false;
  const Shape& shape = graph.values[node.inputs[1]].constant->shape();
  const int64_t groups = node.attributes.integer("groups", 1);
  if (shape.rank() < 3 || groups < 1 || shape[0] % groups != 0) return false;
  return node.input(2) == kNoValue || graph.values[node.inputs[2]].constant->shape().count() == shape[0];
}

ProducerPtr choose_convolution(const Graph& graph, const Node& node, const SimdSettings& settings,
                               int64_t& spare_bytes) {
  const Weights weights = Weights::load(graph, node);
  const Attributes& attributes = node.attributes;
  const Shape& shape = weights.weights.shape;
  const Shape kernel = shape.slice(1, shape.rank() - 1);
  const int64_t groups = attributes.integer("groups", 1);
  const bool is_plain = groups == 1 && all_equal(attributes.ints("strides"), 1);

  if (is_plain && kernel.count() == 1 && all_equal(attributes.ints("pads"), 0)) {
    const auto depth = static_cast<size_t>(shape.back());
    return make_packed_product({weights.weights.as<float>(), depth, static_cast<size_t>(shape[0]), 1, depth},
                               weights.bias.as<float>());
  }
  if (groups == shape[0] && groups >= 4 && shape.back() == 1 && kernel.rank() <= 2) {
    return make_depthwise_convolution(weights, attributes);
  }
  if (settings.winograd && is_plain && all_equal(attributes.ints("dilations"), 1)) {
    const auto scheme = choose_winograd(shape, graph.values[node.outputs[0]], spare_bytes);
    if (scheme) return make_winograd_convolution(weights, *scheme);
  }
  return make_direct_convolution(weights, static_cast<size_t>(groups));
}

ProducerPtr choose_matmul(const Graph& graph, const Node& node) {
  if (!Weights::are_constant(graph, node)) return make_dynamic_product();
  const Shape& shape = graph.values[node.inputs[1]].constant->shape();
  if (shape.rank() < 2 || shape.count(0, shape.rank() - 2) != 1) return make_dynamic_product();
  const auto height = static_cast<size_t>(shape[shape.rank() - 2]);
  const auto width = static_cast<size_t>(shape.back());
  const Weights weights = Weights::load(graph, node);
  const kernels::StridedMatrix matrix =
      node.attributes.flag("transpose_b")
          ? kernels::StridedMatrix{weights.weights.as<float>(), width, height, 1, width}
          : kernels::StridedMatrix{weights.weights.as<float>(), height, width, width, 1};
  if (weights.bias && weights.bias.count() != matrix.columns) return make_dynamic_product();
  return make_packed_product(matrix, weights.bias.as<float>());
}

}  // namespace

bool has_product_kernel(const Graph& graph, const Node& node) {
  const std::string_view name = unfused_op(node).name;
  if (name != "MatMul" && name != "Conv" && name != "ConvTranspose") return false;
  if (graph.values[node.outputs[0]].type != ElementType::kFloat32) return false;
  if (name == "MatMul") return true;
  return fits_convolution(graph, node) && graph.values[node.inputs[1]].rank() <= (name == "Conv" ? 5 : 4);
}

KernelPtr compile_product(const Graph& graph, const Node& node, const SimdSettings& settings, int64_t& spare_bytes) {
  if (!has_product_kernel(graph, node)) return nullptr;
  const std::string_view name = unfused_op(node).name;
  if (name == "MatMul") return make_product_kernel(choose_matmul(graph, node), node, settings.tile);
  if (name == "Conv")
    return make_product_kernel(choose_convolution(graph, node, settings, spare_bytes), node, settings.tile);
  return make_product_kernel(make_transposed_convolution(Weights::load(graph, node), node.attributes), node,
                             settings.tile);
}

}  // namespace lanewise

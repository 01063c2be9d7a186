#include "backends/simd/f32/choose_algorithm.h"

#include <algorithm>
#include <cstring>

#include "backends/simd/f32/compilers.h"
#include "backends/simd/f32/winograd_choice.h"
#include "kernels/f32/reduce.h"
#include "ops/standard/ops.h"

namespace lanewise {
namespace {

bool all_equal(std::span<const int64_t> values, int64_t expected) {
  return std::all_of(values.begin(), values.end(), [&](int64_t value) { return value == expected; });
}

/// Weights and a bias that fit each other. Any others are left to the reference backend, whose run reports them.
bool fits_convolution(const Graph& graph, const Node& node) {
  if (!Weights::are_constant(graph, node)) return false;
  const Shape& shape = graph.values[node.inputs[1]].constant->shape();
  const int64_t groups = node.attributes[attr::groups];
  if (shape.rank() < 3 || groups < 1 || shape[0] % groups != 0) return false;
  return node.input(2) == kNoValue || graph.values[node.inputs[2]].constant->shape().count() == shape[0];
}

bool same_bytes(const Tensor& a, const Tensor& b) {
  return a.bytes() == b.bytes() && (a.bytes() == 0 || std::memcmp(a.data, b.data, a.bytes()) == 0);
}

}  // namespace

GemmAlgorithmPtr GemmCompiler::choose_convolution(const Graph& graph, const Node& node) {
  const Weights weights = Weights::load(graph, node);
  const Attributes& attributes = node.attributes;
  const Shape& shape = weights.weights.shape;
  const Shape kernel = shape.slice(1, shape.rank() - 1);
  const int64_t groups = attributes[attr::groups];
  const bool is_plain = groups == 1 && all_equal(attributes[attr::strides], 1);

  if (is_plain && kernel.count() == 1 && all_equal(attributes[attr::pads], 0)) {
    const auto depth = static_cast<size_t>(shape.back());
    return make_packed_matmul({weights.weights.as<float>(), depth, static_cast<size_t>(shape[0]), 1, depth},
                              weights.bias.as<float>());
  }
  // The depthwise kernels skip the padding, which times such a weight is NaN, and Winograd's mix the weights.
  const auto is_finite = [&] { return kernels::all_finite(weights.weights.as<float>(), weights.weights.count()); };
  if (groups == shape[0] && groups >= 4 && shape.back() == 1 && kernel.rank() <= 2 && is_finite()) {
    return make_depthwise_convolution(weights, attributes);
  }
  if (settings_.winograd && is_plain) {
    const auto scheme =
        choose_winograd(shape, attributes[attr::dilations], graph.values[node.outputs[0]], spare_bytes_);
    if (scheme && is_finite()) return make_winograd_convolution(weights, *scheme);
  }
  return make_direct_convolution(weights, static_cast<size_t>(groups));
}

GemmAlgorithmPtr GemmCompiler::choose_matmul(const Graph& graph, const Node& node) {
  if (!Weights::are_constant(graph, node)) return make_dynamic_matmul();
  const ConstantPtr& constant = graph.values[node.inputs[1]].constant;
  const Shape& shape = constant->shape();
  if (shape.rank() < 2 || shape.count(0, shape.rank() - 2) != 1) return make_dynamic_matmul();
  const auto height = static_cast<size_t>(shape[shape.rank() - 2]);
  const auto width = static_cast<size_t>(shape.back());
  const bool is_transposed = node.attributes[attr::transpose_b];
  const Tensor bias = node.input(2) == kNoValue ? Tensor{} : graph.values[node.inputs[2]].constant->load();
  if (bias && bias.count() != (is_transposed ? height : width)) return make_dynamic_matmul();

  PackedMatrix& packed = packed_[constant.get()];
  if (packed.weights.expired() || packed.is_transposed != is_transposed || !same_bytes(packed.bias, bias)) {
    const Tensor weights = constant->load();
    const kernels::StridedMatrix matrix = is_transposed
                                              ? kernels::StridedMatrix{weights.as<float>(), width, height, 1, width}
                                              : kernels::StridedMatrix{weights.as<float>(), height, width, width, 1};
    packed = {constant, is_transposed, bias, make_packed_matmul(matrix, bias.as<float>())};
  }
  return packed.producer;
}

bool has_gemm_kernel(const Graph& graph, const Node& node) {
  if (!node.has(kLayer) || node.has(kQuantized) || graph.values[node.outputs[0]].type != ElementType::kFloat32)
    return false;
  if (node.is(ops::MatMul)) return true;
  return fits_convolution(graph, node) && graph.values[node.inputs[1]].rank() <= (node.is(ops::Conv) ? 5 : 4);
}

KernelPtr GemmCompiler::compile(const Graph& graph, const Node& node) {
  if (!has_gemm_kernel(graph, node)) return nullptr;

  GemmAlgorithmPtr producer = node.is(ops::MatMul) ? choose_matmul(graph, node)
                              : node.is(ops::Conv)
                                  ? choose_convolution(graph, node)
                                  : make_transposed_convolution(Weights::load(graph, node), node.attributes);
  return make_fused_gemm_kernel(std::move(producer), node, settings_.tile);
}

KernelPtr compile_gemm(const KernelRequest& request) { return request.gemms->compile(request.graph, request.node); }

}  // namespace lanewise

#include "backends/simd/f32/choose_algorithm.h"

#include <algorithm>

#include "backends/simd/f32/compilers.h"
#include "backends/simd/f32/winograd_choice.h"
#include "backends/simd/window_axes.h"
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

/// A smaller table is packed as well, for the faster kernel.
constexpr int64_t kMinSharedTableBytes = int64_t{4} << 20;

Tensor bias_of(const Graph& graph, const Node& node) {
  return node.input(2) == kNoValue ? Tensor{} : graph.values[node.inputs[2]].constant->load();
}

/// Those of a convolution's attributes on which the form of its packed weights depends.
Attributes packing_attributes(const Graph& graph, const Node& node) {
  const Shape& weights = graph.values[node.inputs[1]].constant->shape();
  const bool is_dilated_far =
      std::ranges::any_of(node.attributes[attr::dilations], [](int64_t step) { return step > kMaxWinogradDilation; });
  if (node.is(ops::ConvTranspose) || weights.back() == 1 || kernel_of(weights).count() == 1 || is_dilated_far)
    return node.attributes;
  return {{attr::groups, node.attributes[attr::groups]},
          {attr::strides, Shape{all_equal(node.attributes[attr::strides], 1) ? 1 : 0}}};
}

GemmAlgorithmPtr make_constant_matmul(const ConstantPtr& weights, bool transpose_b, const Tensor& bias) {
  const Shape& shape = weights->shape();
  const auto height = static_cast<size_t>(shape[shape.rank() - 2]);
  const auto width = static_cast<size_t>(shape.back());
  const size_t depth = transpose_b ? width : height;
  const size_t columns = transpose_b ? height : width;
  StoredMatrix stored{weights, transpose_b};
  if (shape.rank() == 2) {
    stored = StoredMatrix::behind(weights, transpose_b);
    // It is in memory if an earlier node, such as the Gather of a tied embedding, needs it as it is.
    const bool is_table =
        stored.is_by_column && stored.elements->cost() == 0 && weights->bytes() >= kMinSharedTableBytes;
    if (GemmAlgorithmPtr kept = stored.is_narrow() || is_table ? make_column_matmul(stored, bias) : nullptr)
      return kept;
    stored = StoredMatrix::behind(weights, transpose_b, false);
  }
  const Tensor floats = stored.elements->load();
  return make_packed_matmul(
      {floats.as<float>(), depth, columns, stored.is_by_column ? 1 : columns, stored.is_by_column ? depth : 1},
      bias.as<float>());
}

}  // namespace

GemmAlgorithmPtr choose_convolution(const Weights& weights, const Node& node, const Value& output,
                                    int64_t* spare_bytes) {
  const Attributes& attributes = node.attributes;
  const Shape& shape = weights.weights.shape;
  const Shape kernel = shape.slice(1, shape.rank() - 1);
  const int64_t groups = attributes[attr::groups];
  const bool is_plain = groups == 1 && all_equal(attributes[attr::strides], 1);

  const bool is_depthwise = groups == shape[0] && groups > 1 && shape.back() == 1;
  if (node.is(ops::ConvTranspose)) {
    return is_depthwise ? make_channelwise_convolution(weights, true)
                        : make_transposed_convolution(weights, attributes);
  }
  if (is_plain && kernel.count() == 1 && all_equal(attributes[attr::pads], 0)) {
    const auto depth = static_cast<size_t>(shape.back());
    return make_packed_matmul({weights.weights.as<float>(), depth, static_cast<size_t>(shape[0]), 1, depth},
                              weights.bias.as<float>());
  }
  // The depthwise kernels skip the padding, which times such a weight is NaN, and Winograd's mix the weights.
  const auto is_finite = [&] { return kernels::all_finite(weights.weights.as<float>(), weights.weights.count()); };
  if (is_depthwise && is_finite()) {
    const GemmAlgorithmPtr sliding = make_depthwise_convolution(weights, attributes);
    return sliding ? sliding : make_channelwise_convolution(weights, false);
  }
  if (spare_bytes && is_plain) {
    const auto scheme = choose_winograd(shape, attributes[attr::dilations], output, *spare_bytes);
    if (scheme && is_finite()) return make_winograd_convolution(weights, *scheme);
  }
  return make_direct_convolution(weights, static_cast<size_t>(groups));
}

GemmAlgorithmPtr GemmCompiler::choose_matmul(const Graph& graph, const Node& node) {
  if (!Weights::are_constant(graph, node)) return make_dynamic_matmul();
  const ConstantPtr& constant = graph.values[node.inputs[1]].constant;
  const Shape& shape = constant->shape();
  if (shape.rank() < 2 || shape.count(0, shape.rank() - 2) != 1) return make_dynamic_matmul();
  const bool is_transposed = node.attributes[attr::transpose_b];
  const Tensor bias = bias_of(graph, node);
  if (bias && bias.shape.count() != shape[shape.rank() - (is_transposed ? 2 : 1)]) return make_dynamic_matmul();
  return packed_.share(constant, {ops::MatMul, {{attr::transpose_b, is_transposed}}, {bias}},
                       [&] { return make_constant_matmul(constant, is_transposed, bias); });
}

bool has_gemm_kernel(const Graph& graph, const Node& node) {
  if (!node.has(kLayer) || node.has(kQuantized) || graph.values[node.outputs[0]].type != ElementType::kFloat32)
    return false;
  if (node.is(ops::MatMul)) return true;
  return !Weights::are_constant(graph, node) ||
         (fits_convolution(graph, node) && graph.values[node.inputs[1]].rank() <= 5);
}

bool is_thin_convolution(const Graph& graph, const Node& node) {
  if (!(node.is(ops::Conv) || node.is(ops::ConvTranspose)) || !has_gemm_kernel(graph, node) ||
      !Weights::are_constant(graph, node)) {
    return false;
  }
  const Shape& shape = graph.values[node.inputs[1]].constant->shape();
  const int64_t groups = node.attributes[attr::groups];
  const int64_t width = shape[shape.rank() - 2];
  if (shape.rank() > 4 || shape[0] > 4) return false;
  if (node.is(ops::ConvTranspose))
    return groups == 1 && width * shape[0] > 4 && all_equal(node.attributes[attr::dilations], 1);
  // Long steps would make the patches that it spreads out mostly gaps.
  const auto are_short = [&](const Key<Ints>& key) {
    return std::ranges::all_of(node.attributes[key], [](int64_t step) { return step <= 4; });
  };
  return shape[0] < (groups > 1 ? 4 : 3) && groups * shape.back() <= 4 && shape.count(1, shape.rank() - 1) > 2 &&
         shape.count() < 1 << 16 && are_short(attr::strides) && are_short(attr::dilations);
}

KernelPtr GemmCompiler::compile_matmul(const Graph& graph, const Node& node) {
  return has_gemm_kernel(graph, node) ? make_fused_gemm_kernel(choose_matmul(graph, node), node, settings_.tile)
                                      : nullptr;
}

KernelPtr GemmCompiler::compile_convolution(const Graph& graph, const Node& node) {
  if (!has_gemm_kernel(graph, node) || !Weights::are_constant(graph, node)) return nullptr;
  GemmAlgorithmPtr algorithm = packed_.share(
      graph.values[node.inputs[1]].constant, {node.type, packing_attributes(graph, node), {bias_of(graph, node)}}, [&] {
        return choose_convolution(Weights::load(graph, node), node, graph.values[node.outputs[0]],
                                  settings_.winograd ? &spare_bytes_ : nullptr);
      });
  return make_fused_gemm_kernel(std::move(algorithm), node, settings_.tile);
}

KernelPtr compile_rare_convolution(const KernelRequest& request) {
  if (!Weights::are_constant(request.graph, request.node)) {
    return make_fused_gemm_kernel(make_computed_weights(request.settings.winograd), request.node,
                                  request.settings.tile);
  }
  if (!is_thin_convolution(request.graph, request.node)) return nullptr;
  const auto make = request.node.is(ops::Conv) ? make_thin_convolution : make_overlap_add;
  return make_fused_gemm_kernel(make(Weights::load(request.graph, request.node)), request.node, request.settings.tile);
}

KernelPtr compile_matmul(const KernelRequest& request) {
  return request.gemms->compile_matmul(request.graph, request.node);
}

KernelPtr compile_convolution(const KernelRequest& request) {
  return request.gemms->compile_convolution(request.graph, request.node);
}

}  // namespace lanewise

#pragma once

#include "backends/simd/f32/producer.h"
#include "kernels/winograd_f32.h"

namespace lanewise {

/// Whether `node` is a float Conv, ConvTranspose or MatMul that has a tuned kernel, so that a chain may be fused in.
bool has_product_kernel(const Graph& graph, const Node& node);

/// Chooses the algorithm for such a node, fused or not. `spare_bytes` is what enlarged weights may still take.
KernelPtr compile_product(const Graph& graph, const Node& node, const SimdSettings& settings, int64_t& spare_bytes);

/// The algorithms. A convolution's weights are [outputs, kernel..., inputs / groups].
ProducerPtr make_packed_product(const kernels::StridedMatrix& matrix, const float* bias);
ProducerPtr make_dynamic_product();
ProducerPtr make_direct_convolution(const Weights& weights, size_t groups);
ProducerPtr make_transposed_convolution(const Weights& weights, const Attributes& attributes);
ProducerPtr make_depthwise_convolution(const Weights& weights, const Attributes& attributes);
ProducerPtr make_winograd_convolution(const Weights& weights, const kernels::WinogradScheme& scheme);

}  // namespace lanewise

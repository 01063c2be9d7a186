#pragma once

#include <unordered_map>

#include "backends/simd/f32/producer.h"
#include "kernels/winograd_f32.h"

namespace lanewise {

/// Whether `node` is a float Conv, ConvTranspose or MatMul that has a tuned kernel, so that a chain may be fused in.
bool has_product_kernel(const Graph& graph, const Node& node);

/// Chooses the algorithm for each such node of one session, fused or not.
class ProductCompiler {
 public:
  /// `spare_bytes` is what enlarged weights may add in all.
  ProductCompiler(const SimdSettings& settings, int64_t spare_bytes) : settings_(settings), spare_bytes_(spare_bytes) {}

  /// Null for any other node.
  KernelPtr compile(const Graph& graph, const Node& node);

 private:
  ProducerPtr choose_convolution(const Graph& graph, const Node& node);
  ProducerPtr choose_matmul(const Graph& graph, const Node& node);

  /// Matrices that several nodes use are packed once. The two branches of a merged decoder share all of theirs.
  struct PackedMatrix {
    std::weak_ptr<const Constant> weights;
    bool is_transposed = false;
    Tensor bias;
    ProducerPtr producer;
  };

  SimdSettings settings_;
  int64_t spare_bytes_;
  std::unordered_map<const Constant*, PackedMatrix> packed_;
};

/// The algorithms. A convolution's weights are [outputs, kernel..., inputs / groups].
ProducerPtr make_packed_product(const kernels::StridedMatrix& matrix, const float* bias);
ProducerPtr make_dynamic_product();
ProducerPtr make_direct_convolution(const Weights& weights, size_t groups);
ProducerPtr make_transposed_convolution(const Weights& weights, const Attributes& attributes);
ProducerPtr make_depthwise_convolution(const Weights& weights, const Attributes& attributes);
ProducerPtr make_winograd_convolution(const Weights& weights, const kernels::WinogradScheme& scheme);

}  // namespace lanewise

#pragma once

#include "backends/simd/f32/fused_gemm.h"
#include "backends/simd/packed_layers.h"
#include "kernels/f32/winograd.h"
#include "passes/stored_matrix.h"

namespace lanewise {

/// Whether `node` is a float Conv, ConvTranspose or MatMul that has a tuned kernel, so that a chain may be fused in.
bool has_gemm_kernel(const Graph& graph, const Node& node);

/// Whether it is such a convolution, with so few output channels that a product's tile would be mostly idle.
bool is_thin_convolution(const Graph& graph, const Node& node);

/// For a Conv or a ConvTranspose. Winograd's enlarged weights are taken from `spare_bytes`, unless that is null.
GemmAlgorithmPtr choose_convolution(const Weights& weights, const Node& node, const Value& output,
                                    int64_t* spare_bytes);

/// Chooses the algorithm for each such node of one session, fused or not.
class GemmCompiler {
 public:
  /// `spare_bytes` is what enlarged weights may add in all.
  GemmCompiler(const SimdSettings& settings, int64_t spare_bytes) : settings_(settings), spare_bytes_(spare_bytes) {}

  /// Each gives null for a form that it does not cover.
  KernelPtr compile_matmul(const Graph& graph, const Node& node);
  KernelPtr compile_convolution(const Graph& graph, const Node& node);

 private:
  GemmAlgorithmPtr choose_matmul(const Graph& graph, const Node& node);

  SimdSettings settings_;
  int64_t spare_bytes_;
  PackedLayers packed_;
};

/// The algorithms. A convolution's weights are [outputs, kernel..., inputs / groups].
GemmAlgorithmPtr make_packed_matmul(const kernels::StridedMatrix& matrix, const float* bias);
GemmAlgorithmPtr make_dynamic_matmul();
/// Null for a matrix that it cannot keep as it is.
GemmAlgorithmPtr make_column_matmul(const StoredMatrix& stored, const Tensor& bias);
GemmAlgorithmPtr make_direct_convolution(const Weights& weights, size_t groups);
GemmAlgorithmPtr make_transposed_convolution(const Weights& weights, const Attributes& attributes);
/// Null for a window that it has no kernel for.
GemmAlgorithmPtr make_depthwise_convolution(const Weights& weights, const Attributes& attributes);
GemmAlgorithmPtr make_channelwise_convolution(const Weights& weights, bool is_transposed);
GemmAlgorithmPtr make_thin_convolution(const Weights& weights);
GemmAlgorithmPtr make_overlap_add(const Weights& weights);
GemmAlgorithmPtr make_computed_weights(bool allows_winograd);
GemmAlgorithmPtr make_winograd_convolution(const Weights& weights, const kernels::WinogradScheme& scheme);

/// Packs `width` columns of a matrix and its bias, from `column` on, as a matrix of their own.
using BlockPacker = std::function<void(size_t column, size_t width, float* packed)>;
/// A MatMul in which each thread packs the block of one matrix that it is about to use.
GemmTask plan_packing_matmul(const OpCall& call, size_t tile_rows, int threads, std::string_view name,
                             BlockPacker packer);

}  // namespace lanewise

#pragma once

#include "backends/simd/stateless_kernel.h"

// The float kernels, as kernel_table.cpp names them. A `compile` function returns null for a form that it does not
// cover, and a `plan` function is a `TaskPlanner`.

namespace lanewise {

/// Conv or ConvTranspose, and MatMul, each with its epilogue if it has one.
KernelPtr compile_convolution(const KernelRequest& request);
KernelPtr compile_matmul(const KernelRequest& request);
KernelPtr compile_chain(const KernelRequest& request);
/// Conv or ConvTranspose with computed weights, or with only a few output channels.
KernelPtr compile_rare_convolution(const KernelRequest& request);
KernelPtr compile_pool(const KernelRequest& request);
/// A MaxPool that also gives the positions of its maxima.
KernelPtr compile_pool_with_winners(const KernelRequest& request);
/// Nearest resizing takes any type, and filtering takes bytes too.
KernelPtr compile_resize(const KernelRequest& request);
/// Attention that does not also give its scores.
KernelPtr compile_attention(const KernelRequest& request);
KernelPtr compile_cache_growth(const KernelRequest& request);
/// These need constant weights.
KernelPtr compile_nbit_gemm(const KernelRequest& request);
KernelPtr compile_recurrent(const KernelRequest& request);
KernelPtr compile_forest(const KernelRequest& request);

Task plan_reduction(const OpCall& call, int threads);
Task plan_softmax(const OpCall& call, int threads);
Task plan_layer_norm(const OpCall& call, int threads);
Task plan_dft(const OpCall& call, int threads);
Task plan_stft(const OpCall& call, int threads);
Task plan_rotation(const OpCall& call, int threads);
Task plan_cache_write(const OpCall& call, int threads);

}  // namespace lanewise

#pragma once

#include <functional>

#include "backends/simd/stateless_kernel.h"

// One function for each family of integer operators. Each returns null for a form that it does not cover.

namespace lanewise::simd_int8 {

/// A kernel that packs nothing.
KernelPtr kernel_of(std::function<Task(const OpCall&, int threads)> plan);

/// Whether `compile_gemm` takes this QuantizedConv, QuantizedConvTranspose or QuantizedMatMul.
bool covers_gemm(const KernelRequest& request);
KernelPtr compile_gemm(const KernelRequest& request);
/// These are for nodes that `covers_gemm` accepts.
KernelPtr compile_convolution(const KernelRequest& request);
KernelPtr compile_transposed_convolution(const KernelRequest& request);
KernelPtr compile_depthwise(const KernelRequest& request);
KernelPtr compile_matmul(const KernelRequest& request);

KernelPtr compile_dynamic_lstm(const KernelRequest& request);

KernelPtr compile_binary(const KernelRequest& request);
KernelPtr compile_lookup(const KernelRequest& request);
KernelPtr compile_quantize(const KernelRequest& request);
KernelPtr compile_dequantize(const KernelRequest& request);
KernelPtr compile_dynamic_quantize(const KernelRequest& request);

KernelPtr compile_pool(const KernelRequest& request);
KernelPtr compile_reduction(const KernelRequest& request);
KernelPtr compile_argmax(const KernelRequest& request);
KernelPtr compile_softmax(const KernelRequest& request);
KernelPtr compile_resize(const KernelRequest& request);

/// The operations per second of the fastest GEMM tile, with its operands in the first-level cache, measured now.
double measure_ceiling(const SimdSettings& settings);

}  // namespace lanewise::simd_int8

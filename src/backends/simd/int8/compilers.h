#pragma once

#include <functional>

#include "backends/kernel.h"
#include "backends/simd/settings.h"
#include "backends/simd/stateless_kernel.h"

// One function for each family of integer operators. Each returns null for a form that it does not cover.

namespace lanewise::simd_int8 {

struct Request {
  const Graph& graph;
  const Node& node;
  const SimdSettings& settings;

  const Attributes& attributes() const { return node.attributes; }
  const Value& input(size_t index) const { return graph.values[node.inputs[index]]; }
  const Value* optional(size_t index) const { return node.input(index) == kNoValue ? nullptr : &input(index); }
  const Value& output() const { return graph.values[node.outputs[0]]; }
};

/// A kernel that packs nothing.
KernelPtr kernel_of(std::function<Task(const OpCall&, int threads)> plan);

/// Whether `compile_gemm` takes this QuantizedConv, QuantizedConvTranspose or QuantizedMatMul.
bool covers_gemm(const Request& request);
KernelPtr compile_gemm(const Request& request);
/// These are for nodes that `covers_gemm` accepts.
KernelPtr compile_convolution(const Request& request);
KernelPtr compile_transposed_convolution(const Request& request);
KernelPtr compile_depthwise(const Request& request);
KernelPtr compile_matmul(const Request& request);

KernelPtr compile_binary(const Request& request);
KernelPtr compile_lookup(const Request& request);
KernelPtr compile_quantize(const Request& request);
KernelPtr compile_dequantize(const Request& request);
KernelPtr compile_dynamic_quantize(const Request& request);

KernelPtr compile_pool(const Request& request);
KernelPtr compile_reduction(const Request& request);
KernelPtr compile_argmax(const Request& request);
KernelPtr compile_softmax(const Request& request);
KernelPtr compile_resize(const Request& request);

}  // namespace lanewise::simd_int8

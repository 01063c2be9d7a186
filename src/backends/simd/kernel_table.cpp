// Which tuned kernel runs which operator. Each function is a family, which a profile links or leaves out.

#include "backends/simd/conversion.h"
#include "backends/simd/f32/compilers.h"
#include "backends/simd/int8/compilers.h"
#include "backends/simd/kernel_choice.h"
#include "backends/simd/lowering/chain.h"
#include "backends/simd/movement/movement.h"
#include "ops/quantized/ops.h"
#include "ops/transformer/positions.h"

namespace lanewise {

using enum KernelRow::Takes;

std::span<const KernelRow> movement_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::Transpose, kAnyType, stateless<plan_transpose>}, {ops::Expand, kAnyType, stateless<plan_expand>},
      {ops::Slice, kAnyType, stateless<plan_slice>},         {ops::Split, kAnyType, stateless<plan_split>},
      {ops::Concat, kAnyType, stateless<plan_concat>},       {ops::Pad, kAnyType, stateless<plan_pad>},
  };
  return kRows;
}

std::span<const KernelRow> conversion_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::Cast, kAnyType, compile_cast},          {ops::Equal, kAnyType, compile_comparison},
      {ops::Less, kAnyType, compile_comparison},    {ops::LessOrEqual, kAnyType, compile_comparison},
      {ops::Greater, kAnyType, compile_comparison}, {ops::GreaterOrEqual, kAnyType, compile_comparison},
  };
  return kRows;
}

std::span<const KernelRow> float_layer_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::Conv, kFloats, compile_gemm},
      {ops::ConvTranspose, kFloats, compile_gemm},
      {ops::MatMul, kFloats, compile_gemm},
      {ops::Chain, kFloats, compile_chain},
  };
  return kRows;
}

std::span<const KernelRow> float_pool_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::MaxPool, kFloats, compile_pool},
      {ops::AveragePool, kFloats, compile_pool},
  };
  return kRows;
}

std::span<const KernelRow> float_reduction_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::ReduceSum, kFloats, stateless<plan_reduction>},  {ops::ReduceMean, kFloats, stateless<plan_reduction>},
      {ops::ReduceMax, kFloats, stateless<plan_reduction>},  {ops::ReduceMin, kFloats, stateless<plan_reduction>},
      {ops::Softmax, kFloats, stateless<plan_softmax>},      {ops::LogSoftmax, kFloats, stateless<plan_softmax>},
      {ops::LayerNorm, kFloats, stateless<plan_layer_norm>},
  };
  return kRows;
}

std::span<const KernelRow> resize_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::Resize, kAnyType, compile_resize},
  };
  return kRows;
}

std::span<const KernelRow> attention_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::Attention, kFloats, compile_attention},
      {ops::RotaryEmbedding, kFloats, stateless<plan_rotation>},
      {ops::WriteCache, kAnyType, stateless<plan_cache_write>},
      {ops::GrowCache, kFloats, compile_cache_growth},
  };
  return kRows;
}

std::span<const KernelRow> nbit_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::MatMulNBits, kFloats, compile_nbit_gemm},
  };
  return kRows;
}

std::span<const KernelRow> recurrent_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::RNN, kFloats, compile_recurrent},
      {ops::GRU, kFloats, compile_recurrent},
      {ops::LSTM, kFloats, compile_recurrent},
  };
  return kRows;
}

std::span<const KernelRow> int8_layer_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::QuantizedConv, kBytes, simd_int8::compile_gemm},
      {ops::QuantizedConvTranspose, kBytes, simd_int8::compile_gemm},
      {ops::QuantizedMatMul, kBytes, simd_int8::compile_gemm},
  };
  return kRows;
}

std::span<const KernelRow> int8_elementwise_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::QuantizedAdd, kBytes, simd_int8::compile_binary},
      {ops::QuantizedSub, kBytes, simd_int8::compile_binary},
      {ops::QuantizedMul, kBytes, simd_int8::compile_binary},
      {ops::Lookup, kBytes, simd_int8::compile_lookup},
      {ops::Quantize, kFloats, simd_int8::compile_quantize},
      {ops::Dequantize, kBytes, simd_int8::compile_dequantize},
      {ops::DynamicQuantize, kFloats, simd_int8::compile_dynamic_quantize},
  };
  return kRows;
}

std::span<const KernelRow> int8_pool_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::MaxPool, kBytes, simd_int8::compile_pool},
      {ops::QuantizedAveragePool, kBytes, simd_int8::compile_pool},
      {ops::QuantizedResize, kBytes, simd_int8::compile_resize},
  };
  return kRows;
}

std::span<const KernelRow> int8_reduction_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::QuantizedMean, kBytes, simd_int8::compile_reduction},
      {ops::QuantizedSum, kBytes, simd_int8::compile_reduction},
      {ops::ArgMax, kBytes, simd_int8::compile_argmax},
      {ops::ArgMin, kBytes, simd_int8::compile_argmax},
      {ops::QuantizedSoftmax, kBytes, simd_int8::compile_softmax},
  };
  return kRows;
}

}  // namespace lanewise

// Which tuned kernel runs which operator. Each function is a family, which a profile links or leaves out.

#include "backends/simd/double_matmul.h"
#include "backends/simd/f32/compilers.h"
#include "backends/simd/folding_reduction.h"
#include "backends/simd/indexing/planners.h"
#include "backends/simd/int8/compilers.h"
#include "backends/simd/kernel_choice.h"
#include "backends/simd/lowering/chain.h"
#include "backends/simd/lowering/sample_channels_last.h"
#include "backends/simd/movement/movement.h"
#include "backends/simd/vision/compilers.h"
#include "ops/ml/ops.h"
#include "ops/quantized/ops.h"
#include "ops/signal/ops.h"
#include "ops/transformer/positions.h"

namespace lanewise {

using enum KernelRow::Takes;

std::span<const KernelRow> movement_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::Transpose, kAnyType, stateless<plan_transpose>}, {ops::Expand, kAnyType, stateless<plan_expand>},
      {ops::Slice, kAnyType, stateless<plan_slice>},         {ops::Split, kAnyType, stateless<plan_split>},
      {ops::Concat, kAnyType, stateless<plan_concat>},       {ops::Pad, kAnyType, stateless<plan_pad>},
      {ops::Tile, kAnyType, stateless<plan_tile>},           {ops::Trilu, kAnyType, stateless<plan_trilu>},
  };
  return kRows;
}

std::span<const KernelRow> indexing_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::Gather, kAnyType, stateless<plan_gather>},
      {ops::ArgMax, kAnyType, stateless<plan_extreme_search>},
      {ops::ArgMin, kAnyType, stateless<plan_extreme_search>},
  };
  return kRows;
}

std::span<const KernelRow> selection_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::GatherElements, kAnyType, stateless<plan_picks>},
      {ops::GatherND, kAnyType, stateless<plan_picks>},
      {ops::ScatterElements, kAnyType, stateless<plan_scatter>},
      {ops::ScatterND, kAnyType, stateless<plan_scatter>},
      {ops::TopK, kAnyType, stateless<plan_top_k>},
      {ops::CumSum, kAnyType, stateless<plan_running_sums>},
      {ops::NonZero, kAnyType, stateless<plan_non_zero>},
      {ops::Unique, kAnyType, stateless<plan_unique>},
      {ops::NonMaxSuppression, kAnyType, stateless<plan_suppression>},
  };
  return kRows;
}

std::span<const KernelRow> float_convolution_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::Conv, kFloats, compile_convolution},
      {ops::ConvTranspose, kFloats, compile_convolution},
  };
  return kRows;
}

std::span<const KernelRow> float_matmul_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::MatMul, kFloats, compile_matmul},
  };
  return kRows;
}

std::span<const KernelRow> chain_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::Chain, kAnyType, compile_chain},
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

std::span<const KernelRow> folding_reduction_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::ReduceSum, kAnyType, stateless<plan_folding_reduction>},
      {ops::ReduceMean, kFloats, stateless<plan_folding_reduction>},
      {ops::ReduceProd, kAnyType, stateless<plan_folding_reduction>},
      {ops::ReduceMax, kAnyType, stateless<plan_folding_reduction>},
      {ops::ReduceMin, kAnyType, stateless<plan_folding_reduction>},
  };
  return kRows;
}

std::span<const KernelRow> rare_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::Conv, kFloats, compile_rare_convolution},
      {ops::ConvTranspose, kFloats, compile_rare_convolution},
      {ops::MatMul, kAnyType, compile_double_matmul},
      {ops::MaxPool, kFloats, compile_pool_with_winners},
  };
  return kRows;
}

std::span<const KernelRow> sampling_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::GridSample, kFloats, stateless<plan_grid_sample>},
      {ops::PixelRoiAlign, kFloats, compile_roi_align},
      {ops::PixelDeformConv, kFloats, compile_deformable_convolution},
      {ops::Col2Im, kFloats, stateless<plan_columns_to_image>},
  };
  return kRows;
}

std::span<const KernelRow> fourier_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::DFT, kFloats, stateless<plan_dft>},
      {ops::STFT, kFloats, stateless<plan_stft>},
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

std::span<const KernelRow> forest_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::Forest, kFloats, compile_forest},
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

std::span<const KernelRow> int8_recurrent_kernels() {
  static constexpr KernelRow kRows[] = {
      {ops::DynamicQuantizedLSTM, kFloats, simd_int8::compile_dynamic_lstm},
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

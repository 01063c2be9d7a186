#include "backends/simd/f32/tile_choice.h"
#include "backends/simd/int8/gemm.h"

namespace lanewise::simd_int8 {

double measure_ceiling(const SimdSettings& settings) {
  constexpr size_t kRows = 60;
  constexpr size_t kDepth = 512;
  constexpr size_t kColumns = 16;
  const bool is_bounded = offers_bounded_dot(settings.cpu);
  const int8::GemmKernel& kernel = gemm_kernel(is_bounded ? int8::Dot::kBoundedQuads : dot_for(settings.cpu));
  // Zeros serve as every operand: the rows' offsets, the activations, the weights, their tables and the bias.
  const Buffer zeros = Buffer::zeroed(kDepth * kColumns);
  uint8_t output[kRows * kColumns];
  const int8::GemmCall call{.rows = {zeros.as<uint8_t>(), zeros.as<uint32_t>(), kRows,
                                     std::span(zeros.as<uint32_t>(), 1), kDepth * int8::staged_size(kernel.dot)},
                            .panels = zeros.as<int8_t>(),
                            .panel_bytes = kDepth * kernel.panel_columns,
                            .short_sums = {is_bounded ? zeros.as<std::byte>() : nullptr, zeros.as<int32_t>()},
                            .columns = kColumns,
                            .bias = zeros.as<int32_t>(),
                            .scales = zeros.as<float>(),
                            .output = output,
                            .output_stride = kColumns};
  return measure_work([&] { kernel.multiply(call); }, 2.0 * kRows * kDepth * kColumns);
}

}  // namespace lanewise::simd_int8

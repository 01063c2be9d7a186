#pragma once

#include "kernels/int8/operands.h"

// Turns a product's int32 sums into its output, for the cases that the tiles' own epilogue does not cover.

namespace lanewise::kernels::int8 {

/// Rows of sums, each with room for whole fours.
struct SumBlock {
  int32_t* data = nullptr;
  /// In elements.
  size_t stride = 0;
  size_t rows = 0;
  size_t columns = 0;
};

/// Where a block's results go.
struct OutputRows {
  void* data = nullptr;
  /// In bytes.
  size_t stride = 0;
};

/// Adds row_values[row * row_step] * column_values[column] to each sum.
void add_outer_product(const SumBlock& sums, const int32_t* row_values, size_t row_step, const int32_t* column_values);

/// Multiplies by each column's finite scale in float32, and rounds ties to even.
void requantize_sums(const SumBlock& sums, const float* scales, const ByteRange& range, OutputRows output);

/// Each column's fixed-point multiplier value * 2^(left - right - 31), in the forms that need no shift by lane.
struct FixedPointColumns {
  const int32_t* values = nullptr;
  /// 2^left.
  const int32_t* raises = nullptr;
  /// 2^right - 1.
  const int32_t* remainder_masks = nullptr;
  /// 2^-right.
  const float* units = nullptr;
};

/// Rounds twice, as `multiply_rounding_twice` does.
void requantize_sums_exactly(const SumBlock& sums, const FixedPointColumns& columns, const ByteRange& range,
                             OutputRows output);

/// output = clamp(sum * (row_scales[row * row_step] * scales[column]) + bias[column], min, max).
struct RealScaling {
  const float* row_scales = nullptr;
  size_t row_step = 0;
  const float* scales = nullptr;
  const float* bias = nullptr;
  float min = 0;
  float max = 0;
};

void dequantize_sums(const SumBlock& sums, const RealScaling& scaling, OutputRows output);

}  // namespace lanewise::kernels::int8

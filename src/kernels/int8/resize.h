#pragma once

#include <span>

#include "kernels/int8/operands.h"

// Bilinear resizing. Stored values are interpolated as they are, and ties round away from zero.

namespace lanewise::kernels::int8 {

/// Where an output row or column lies between two of the input.
struct Between {
  /// In bytes.
  uint32_t lower = 0;
  uint32_t upper = 0;
  /// The share of `upper`. For int8 it is a multiple of 1/1024.
  float fraction = 0;
};

struct ResizeRow {
  std::span<const Between> columns;
  size_t channels = 0;
  /// `kTopBit` for int8.
  uint8_t flip = 0;
};

/// Interpolates one input row along x. It may write 15 numbers past the end.
void interpolate_columns(const ResizeRow& row, const uint8_t* input, float* reals);

/// Interpolates between two such rows.
void interpolate_rows(const ResizeRow& row, const float* lower, const float* upper, float fraction, uint8_t* output);

/// One output row in a single step, with TFLite's arithmetic: float32 for uint8, and fixed point for int8.
void interpolate_exactly(const ResizeRow& row, const uint8_t* image, const Between& rows, uint8_t* output);

}  // namespace lanewise::kernels::int8

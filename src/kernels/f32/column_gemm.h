#pragma once

#include <cstdint>

#include "kernels/f32/gemm.h"

// Float products whose weights are not packed: they lie column after column, as an embedding table has them, and may
// be narrower than floats.

namespace lanewise::kernels {

struct ColumnMatrix {
  /// Halves must be finite.
  enum class Element : uint8_t { kFloat, kHalf, kInt8, kUint8 };
  static constexpr size_t kDepthMultiple = 8;

  const void* data = nullptr;
  Element element = Element::kFloat;
  size_t depth = 0;
  /// A weight is (element - zero_point) * scale. The zero point is only for bytes.
  int32_t zero_point = 0;
  /// One for each column. Four floats may be read from any column on.
  const float* scales = nullptr;
  const float* bias = nullptr;
};

struct HalfCensus {
  size_t subnormal = 0;
  size_t not_finite = 0;
};

HalfCensus count_odd_halves(const uint16_t* halves, size_t count);

/// `gemm` for one row, which widens the weights as it reads them. It takes no residual.
void multiply_columns(const ColumnMatrix& matrix, const GemmCall& product);

/// Packs `count` columns from `first` on for `gemm`, as a matrix of their own.
void pack_columns(const ColumnMatrix& matrix, size_t first, size_t count, float* packed);

}  // namespace lanewise::kernels

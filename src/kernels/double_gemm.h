#pragma once

#include <cstddef>

namespace lanewise::kernels {

/// Up to four columns of a product of float64 matrices. Strides are in elements.
struct DoubleGemm {
  static constexpr size_t kColumns = 4;

  /// [rows, depth].
  const double* a = nullptr;
  size_t rows = 0;
  size_t depth = 0;
  const double* b = nullptr;
  size_t depth_stride = 0;
  size_t column_stride = 1;
  size_t columns = 0;
  /// May be null.
  const double* bias = nullptr;
  double* out = nullptr;
  size_t out_stride = 0;
  /// Room for `depth * kColumns`.
  double* panel = nullptr;
};

void multiply_doubles(const DoubleGemm& product);

}  // namespace lanewise::kernels

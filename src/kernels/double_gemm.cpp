#include "kernels/double_gemm.h"

#include <algorithm>

#include "kernels/vector.h"

namespace lanewise::kernels {
namespace {

using F64x2 = Vector<double>;
constexpr size_t kRows = 4;
constexpr size_t kColumns = DoubleGemm::kColumns;

LANEWISE_INLINE F64x2 multiply_add(F64x2 a, F64x2 b, F64x2 c) {
#ifdef __wasm_relaxed_simd__
  return wasm_f64x2_relaxed_madd(a, b, c);
#else
  return a * b + c;
#endif
}

/// Rows past the end repeat the last one.
void multiply_tile(const DoubleGemm& product, size_t first_row, double (&tile)[kRows][kColumns]) {
  const double* rows[kRows];
  F64x2 sums[kRows][2];
  LANEWISE_UNROLLED for (size_t r = 0; r < kRows; ++r) {
    rows[r] = product.a + std::min(first_row + r, product.rows - 1) * product.depth;
    sums[r][0] = sums[r][1] = F64x2(0.0);
  }
  const double* panel = product.panel;
  LANEWISE_ROLLED for (size_t k = 0, depth = product.depth; k < depth; ++k, panel += kColumns) {
    pin(panel);
    const F64x2 left = load(panel);
    const F64x2 right = load(panel + 2);
    LANEWISE_UNROLLED for (size_t r = 0; r < kRows; ++r) {
      const F64x2 factor(rows[r][k]);
      sums[r][0] = multiply_add(factor, left, sums[r][0]);
      sums[r][1] = multiply_add(factor, right, sums[r][1]);
    }
  }
  LANEWISE_UNROLLED for (size_t r = 0; r < kRows; ++r) {
    store(tile[r], sums[r][0]);
    store(tile[r] + 2, sums[r][1]);
  }
}

/// Called through a pointer, so that it has the registers to itself.
auto* const volatile tile_function = multiply_tile;

}  // namespace

void multiply_doubles(const DoubleGemm& product) {
  LANEWISE_ROLLED for (size_t k = 0; k < product.depth; ++k) {
    LANEWISE_UNROLLED for (size_t column = 0; column < kColumns; ++column) {
      product.panel[k * kColumns + column] =
          product.b[k * product.depth_stride + std::min(column, product.columns - 1) * product.column_stride];
    }
  }
  LANEWISE_ROLLED for (size_t row = 0; row < product.rows; row += kRows) {
    double tile[kRows][kColumns];
    tile_function(product, row, tile);
    LANEWISE_ROLLED for (size_t r = 0; r < std::min(kRows, product.rows - row); ++r) {
      LANEWISE_ROLLED for (size_t column = 0; column < product.columns; ++column) {
        product.out[(row + r) * product.out_stride + column] =
            tile[r][column] + (product.bias ? product.bias[column] : 0);
      }
    }
  }
}

}  // namespace lanewise::kernels

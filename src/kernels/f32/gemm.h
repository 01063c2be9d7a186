#pragma once

#include <cmath>
#include <cstddef>

// The float matrix product, which also serves convolution. Strides are in elements unless they say otherwise.

namespace lanewise::kernels {

/// The outputs that stay in registers: 4 to 6 rows of 8 columns, or of 16 if `wide`. Rows * columns / 4 sums and
/// columns / 4 + 1 operands must fit; without a fused multiply-add, one more.
struct GemmTile {
  size_t rows = 5;
  bool wide = false;
};

/// A [depth, columns] matrix in any layout.
struct StridedMatrix {
  const float* data = nullptr;
  size_t depth = 0;
  size_t columns = 0;
  size_t depth_stride = 0;
  size_t column_stride = 0;
};

/// A packed matrix is a row of panels: eight columns wide, or four for the last if that is enough, padded
/// with zeros. A panel holds its bias and then each of its rows.
constexpr size_t packed_floats(size_t depth, size_t columns) { return (depth + 1) * ((columns + 3) & ~size_t{3}); }

/// The width of the panel that starts at `column`.
constexpr size_t panel_width(size_t column, size_t columns) { return columns - column > 4 ? 8 : 4; }

/// `bias` may be null.
void pack_matrix(const StridedMatrix& matrix, const float* bias, float* packed);

/// Makes each row of a product the window of one output pixel, read where it lies in the image.
struct Patches {
  /// Output pixels in a line, and the distance between the first windows of two lines.
  size_t width = 0;
  size_t line_stride = 0;
  /// A window is `run_count` runs of `run_length` floats. `jumps` has the bytes from the end of each to the next.
  size_t run_count = 0;
  size_t run_length = 0;
  const ptrdiff_t* jumps = nullptr;
};

/// out = clamp(a * packed + bias + residual, min, max), for the columns in [first_column, last_column).
struct GemmCall {
  const float* a = nullptr;
  size_t a_stride = 0;
  size_t rows = 0;
  size_t depth = 0;
  const float* packed = nullptr;
  /// Each is the start of a panel, or the matrix's end. The pointers are to column 0.
  size_t first_column = 0;
  size_t last_column = 0;
  float* out = nullptr;
  size_t out_stride = 0;
  /// May be null, or `out` itself.
  const float* residual = nullptr;
  size_t residual_stride = 0;
  float min = -INFINITY;
  float max = INFINITY;
  const Patches* patches = nullptr;
  /// Whether to fetch the weights into the cache first.
  bool fetches = false;
};

/// `depth` is at least 1. Each sum is formed in the same order whatever the tile and the ranges.
void gemm(GemmTile tile, const GemmCall& product);

}  // namespace lanewise::kernels

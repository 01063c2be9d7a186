#include <algorithm>

#include "base/interrupt.h"
#include "kernels/f32/gemm.h"
#include "kernels/transpose_4x4.h"

namespace lanewise::kernels {
namespace {

/// Copies up to four columns into a panel that is `width` wide.
void pack_four_columns(const StridedMatrix& matrix, size_t column, float* to, size_t width) {
  const float* from = matrix.data + column * matrix.column_stride;
  const size_t count = std::min<size_t>(matrix.columns - column, 4);
  size_t k = 0;
  if (count == 4 && matrix.column_stride == 1) {
    LANEWISE_ROLLED for (; k < matrix.depth; ++k) store(to + k * width, load(from + k * matrix.depth_stride));
  } else if (count == 4 && matrix.depth_stride == 1) {
    LANEWISE_ROLLED for (; k + 4 <= matrix.depth; k += 4) {
      transpose_4x4(from + k, matrix.column_stride, to + k * width, width);
    }
  }
  LANEWISE_ROLLED for (; k < matrix.depth; ++k) {
    LANEWISE_UNROLLED for (size_t i = 0; i < 4; ++i) {
      to[k * width + i] = i < count ? from[k * matrix.depth_stride + i * matrix.column_stride] : 0;
    }
  }
}

/// Called through a pointer, so that V8 can optimise it in the middle of a large matrix.
void (*const volatile pack_columns)(const StridedMatrix&, size_t, float*, size_t) = pack_four_columns;

}  // namespace

void pack_matrix(const StridedMatrix& matrix, const float* bias, float* packed) {
  for (size_t column = 0; column < matrix.columns;) {
    const size_t width = panel_width(column, matrix.columns);
    LANEWISE_ROLLED for (size_t i = 0; i < width; ++i) {
      packed[i] = bias && column + i < matrix.columns ? bias[column + i] : 0;
    }
    LANEWISE_ROLLED for (size_t i = 0; i < width; i += 4) pack_columns(matrix, column + i, packed + width + i, width);
    packed += (matrix.depth + 1) * width;
    column += width;
    count_steps(matrix.depth);
  }
}

}  // namespace lanewise::kernels

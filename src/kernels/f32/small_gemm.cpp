#include "kernels/f32/small_gemm.h"

#include "kernels/vector.h"

namespace lanewise::kernels {

void multiply_small(const SmallProducts& products) {
  auto [a, a_step, b, b_step, count, rows, depth, columns, out, min, max] = products;
  LANEWISE_ROLLED for (; count > 0; --count, a += a_step, b += b_step) {
    LANEWISE_ROLLED for (const float* row = a; row < a + rows * depth; row += depth, out += columns) {
      LANEWISE_ROLLED for (size_t column = 0; column < columns; column += 4) {
        F32x4 sum(0.0F);
        const float* factors = b + column;
        LANEWISE_ROLLED for (size_t k = 0; k < depth; ++k, factors += columns) sum =
            multiply_add(F32x4(row[k]), load(factors), sum);
        store_first(out + column, clamp(sum, F32x4(min), F32x4(max)), columns - column);
      }
    }
  }
}

}  // namespace lanewise::kernels

#include "kernels/transpose_bytes.h"

#include <doctest/doctest.h>

#include <vector>

namespace lanewise::kernels {

TEST_CASE("bytes are transposed at every size, and nothing beside them is written") {
  constexpr size_t kPlane = 53;
  for (size_t columns = 1; columns <= 19; ++columns) {
    for (const size_t rows : {15, 16, 17, 31, 50}) {
      for (const size_t stride : {columns, columns + 3}) {
        std::vector<std::byte> from(columns * kPlane + 16);
        for (size_t i = 0; i < from.size(); ++i) from[i] = static_cast<std::byte>(i % 251 + 1);
        std::vector<std::byte> expected(rows * stride + 16);
        std::vector<std::byte> to = expected;
        for (size_t i = 0; i < rows * columns; ++i) {
          expected[i / columns * stride + i % columns] = from[i % columns * kPlane + i / columns];
        }
        const GridCopy grid{from.data(), 1, kPlane, to.data(), static_cast<ptrdiff_t>(stride), 1, rows, columns, 1};
        copy_grid(grid);
        CHECK(to == expected);
        const bool is_interleaving = columns >= 2 && columns <= 4 && stride == columns;
        CHECK(transpose_bytes(grid) == (rows >= 16 && (columns >= 8 || is_interleaving)));
      }
    }
  }
}

}  // namespace lanewise::kernels

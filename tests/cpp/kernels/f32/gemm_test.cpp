#include "kernels/f32/gemm.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "kernels/tester.h"

namespace lanewise::kernels::tester {
namespace {

constexpr GemmTile kTiles[] = {{4, false}, {5, false}, {6, false}, {4, true}, {5, true}, {6, true}};

/// A random matrix in either order, with its packed form.
struct Weights {
  Guarded<float> values;
  Guarded<float> bias;
  Guarded<float> packed;
  StridedMatrix matrix;

  Weights(Random& random, size_t depth, size_t columns)
      : values(random.reals(depth * columns)), bias(random.reals(columns)), packed(packed_floats(depth, columns)) {
    matrix = random.flip() ? StridedMatrix{values.data(), depth, columns, columns, 1}
                           : StridedMatrix{values.data(), depth, columns, 1, depth};
    pack_matrix(matrix, bias.data(), packed.data());
  }
  double at(size_t k, size_t column) const { return values[k * matrix.depth_stride + column * matrix.column_stride]; }
};

TEST_CASE("float tiles multiply any count of rows and columns, and write only those") {
  Random random(1);
  for (size_t rows = 1; rows <= 14; ++rows) {
    for (size_t columns = 1; columns <= 41; ++columns) {
      const size_t depth = random.size(1, 9);
      const GemmTile tile = kTiles[(rows + columns) % std::size(kTiles)];
      INFO(rows, "x", depth, "x", columns, " in tiles of ", tile.rows, ", wide: ", tile.wide);
      const Weights weights(random, depth, columns);
      const size_t a_stride = depth + random.size(0, 2);
      const size_t stride = columns + random.size(0, 3);
      const Guarded<float> a = random.reals((rows - 1) * a_stride + depth);
      const Guarded<float> residual = random.reals(rows * columns);
      const Guarded<float> out((rows - 1) * stride + columns);
      const GemmCall call{.a = a.data(),
                          .a_stride = a_stride,
                          .rows = rows,
                          .depth = depth,
                          .packed = weights.packed.data(),
                          .first_column = columns > 8 && random.flip() ? 8U : 0U,
                          .last_column = columns,
                          .out = out.data(),
                          .out_stride = stride,
                          .residual = random.flip() ? residual.data() : nullptr,
                          .residual_stride = columns,
                          .min = random.flip() ? -1 : -INFINITY,
                          .max = random.flip() ? 1 : INFINITY};
      gemm(tile, call);
      Comparison check(1e-5);
      for (size_t i = 0; i < out.size(); ++i) {
        const size_t row = i / stride;
        const size_t column = i % stride;
        if (column < call.first_column || column >= columns) {
          check(out.is_untouched(i), true);
          continue;
        }
        double sum = weights.bias[column] + (call.residual ? residual[row * columns + column] : 0);
        for (size_t k = 0; k < depth; ++k) sum += a[row * a_stride + k] * weights.at(k, column);
        check(out[i], std::clamp<double>(sum, call.min, call.max));
      }
    }
  }
}

TEST_CASE("float tiles read windows where they lie") {
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const size_t width = random.size(1, 7);
    const size_t rows = width * random.size(1, 3);
    const size_t columns = 1 + seed % 25;
    const size_t step = random.size(1, 3);
    const size_t length = random.size(1, 5);
    const size_t line = (width - 1) * step + length;
    const std::vector<ptrdiff_t> jumps(random.size(1, 3), static_cast<ptrdiff_t>((line - length) * sizeof(float)));
    const Patches patches{width, line, jumps.size(), length, jumps.data()};
    const size_t depth = jumps.size() * length;
    const Weights weights(random, depth, columns);
    const Guarded<float> image = random.reals((rows / width + jumps.size() - 1) * line);
    const Guarded<float> out(rows * columns);
    gemm(kTiles[seed % std::size(kTiles)], {.a = image.data(),
                                            .a_stride = step,
                                            .rows = rows,
                                            .depth = depth,
                                            .packed = weights.packed.data(),
                                            .last_column = columns,
                                            .out = out.data(),
                                            .out_stride = columns,
                                            .patches = &patches});
    Comparison check(1e-5);
    for (size_t i = 0; i < out.size(); ++i) {
      const size_t row = i / columns;
      double sum = weights.bias[i % columns];
      for (size_t k = 0; k < depth; ++k) {
        sum += image[(row / width + k / length) * line + row % width * step + k % length] * weights.at(k, i % columns);
      }
      check(out[i], sum);
    }
  }
}

}  // namespace
}  // namespace lanewise::kernels::tester

#include "kernels/f32/column_gemm.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>

#include "base/element_type.h"
#include "kernels/tester.h"

namespace lanewise::kernels::tester {
namespace {

using enum ColumnMatrix::Element;

/// Checks both ways to multiply, for the columns from `first` on. `value_of` gives an element before its scale.
template <class T, class ValueOf>
void check_products(Random& random, ColumnMatrix matrix, const Guarded<T>& elements, size_t first, ValueOf value_of) {
  const size_t depth = matrix.depth;
  const size_t columns = elements.size() / depth;
  const Guarded<float> scales = random.reals(columns, 0.001F, 0.01F);
  const Guarded<float> bias = random.reals(columns);
  const Guarded<float> a = random.reals(depth);
  matrix.data = elements.data();
  matrix.scales = scales.data();
  matrix.bias = bias.data();

  const Guarded<float> direct(columns);
  multiply_columns(matrix,
                   {.a = a.data(), .first_column = first, .last_column = columns, .out = direct.data(), .min = -0.5F});
  CHECK(direct.is_untouched(0, first));
  const Guarded<float> packed(packed_floats(depth, columns - first));
  pack_columns(matrix, first, columns - first, packed.data());
  const Guarded<float> tiled(columns - first);
  gemm({}, {.a = a.data(),
            .rows = 1,
            .depth = depth,
            .packed = packed.data(),
            .last_column = columns - first,
            .out = tiled.data()});

  Comparison check(1e-5);
  for (size_t column = first; column < columns; ++column) {
    double sum = bias[column];
    for (size_t k = 0; k < depth; ++k) sum += double{a[k]} * value_of(elements[column * depth + k]) * scales[column];
    check(direct[column], std::max(sum, -0.5));
    check(tiled[column - first], sum);
  }
}

TEST_CASE("columns of every element multiply as a plain loop does, with every tail") {
  Random random(1);
  for (size_t width = 1; width <= 18; ++width) {
    const size_t depth = ColumnMatrix::kDepthMultiple * random.size(1, 4);
    const size_t first = 16 * random.size(0, 1);
    const size_t count = depth * (first + width);
    check_products(random, {.element = kFloat, .depth = depth}, random.reals(count, -99, 99), first,
                   [](float x) { return x; });
    check_products(random, {.element = kUint8, .depth = depth, .zero_point = 131}, random.bytes(count), first,
                   [](uint8_t x) { return x - 131; });
    check_products(random, {.element = kInt8, .depth = depth, .zero_point = -7},
                   random.integers<int8_t>(count, -128, 127), first, [](int8_t x) { return x + 7; });
    const Guarded<uint16_t> halves = random.integers<uint16_t>(count, 0, 0x5800);
    for (uint16_t& half : halves) half |= random.flip() ? 0x8000 : 0;
    check_products(random, {.element = kHalf, .depth = depth}, halves, first, half_to_float);
  }
}

/// One column of bytes whose zero point is 0 and whose scale is 1, times `row`.
float multiply_by_bytes(const Guarded<float>& row, const Guarded<uint8_t>& column) {
  const float ones[] = {1, 1, 1, 1};
  const float zeros[4] = {};
  float out = 0;
  multiply_columns({column.data(), kUint8, row.size(), 0, ones, zeros},
                   {.a = row.data(), .last_column = 1, .out = &out});
  return out;
}

TEST_CASE("a row times bytes keeps its precision at any depth and beside any outlier") {
  Random random(2);
  for (const size_t depth : {8, 4096, 4104}) {
    const Guarded<uint8_t> column = random.integers<uint8_t>(depth, 255, 255);
    for (const float size : {1e-38F, 1e-20F, 1.99999F, 1e32F}) {
      const Guarded<float> row = random.reals(depth, size, size);
      CHECK(multiply_by_bytes(row, column) / (255.0 * static_cast<double>(depth) * size) ==
            doctest::Approx(1).epsilon(1e-5));
    }
    column[3] = 0;
    for (const float outlier : {3.0F, 500.0F, 1e4F, 1e9F, 3e38F}) {
      const Guarded<float> row = random.reals(depth, 0.5F, 1);
      row[3] = 0;
      const double sum = 255 * std::accumulate(row.begin(), row.end(), 0.0);
      row[3] = outlier;
      CHECK(multiply_by_bytes(row, column) == doctest::Approx(sum).epsilon(1e-5));
    }
    const Guarded<float> row = random.reals(depth);
    row[1] = -INFINITY;
    CHECK(multiply_by_bytes(row, column) == -INFINITY);
    row[1] = NAN;
    CHECK(std::isnan(multiply_by_bytes(row, column)));
  }
}

TEST_CASE("subnormal halves and those that are not finite are counted") {
  const Guarded<uint16_t> halves(1 << 16);
  std::iota(halves.begin(), halves.end(), 0);
  const HalfCensus odd = count_odd_halves(halves.data(), halves.size());
  CHECK(odd.subnormal == 2 * 1023);
  CHECK(odd.not_finite == 2 * 1024);
}

TEST_CASE("every finite half is packed exactly") {
  constexpr size_t kFinite = 0x7c00;
  const Guarded<uint16_t> halves(2 * kFinite);
  for (size_t i = 0; i < halves.size(); ++i) halves[i] = static_cast<uint16_t>(i % kFinite | i / kFinite << 15);
  const float ones[] = {1, 1, 1, 1};
  const Guarded<float> packed(packed_floats(halves.size(), 1));
  pack_columns({halves.data(), kHalf, halves.size(), 0, ones, ones}, 0, 1, packed.data());
  Comparison check;
  for (size_t i = 0; i < halves.size(); ++i) check(packed[4 * (i + 1)], half_to_float(halves[i]));
}

}  // namespace
}  // namespace lanewise::kernels::tester

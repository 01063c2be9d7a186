#include "kernels/f32/nbit_gemm.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "kernels/tester.h"
#include "platform/cpu_info.h"

namespace lanewise::kernels {
namespace {

using namespace tester;
using enum BlockProduct;

std::vector<BlockProduct> available_products() {
#ifdef __wasm__
  if (!cpu_info().model.relaxed) return {kShorts};
#endif
  return {kShorts, kByteQuads, kBytePairs};
}

struct Problem {
  Problem(const BlockFormat& given, size_t row_count, size_t column_count, Random& random)
      : format(given),
        rows(row_count),
        columns(column_count),
        reals(random.reals(rows * format.depth)),
        stored(random.bytes(columns * column_bytes())),
        scales(random.reals(columns * format.blocks, -0.1F, 0.1F)),
        zero_points(random.reals(columns * format.blocks, 0, 3)),
        biases(random.reals(columns)) {}

  size_t column_bytes() const { return 4 * format.blocks * format.block_words(); }

  /// Rows [first, last), with the panels in two calls.
  Guarded<float> multiply(size_t first, size_t last) const {
    const size_t panels = (columns + kBlockPanelColumns - 1) / kBlockPanelColumns;
    const Guarded<std::byte> packed(panels * format.panel_bytes());
    std::ranges::fill(packed, std::byte{0});
    for (size_t c = 0; c < columns; ++c) {
      pack_block_column(
          format, {&stored[c * column_bytes()], &scales[c * format.blocks], &zero_points[c * format.blocks], biases[c]},
          c, packed.data());
    }
    const RoundedRows layout(format, last - first);
    const Guarded<int32_t> rounded(layout.padded() * (format.row_words() + format.wide_words()));
    const float* input = &reals[first * format.depth];
    for (size_t row = 0; row < layout.padded(); ++row) round_block_row(format, layout, input, row, rounded.data());
    const Guarded<std::byte> unpacked(format.unpacked_bytes());
    Guarded<float> out(layout.rows * columns);
    for (const auto& [begin, end] : {std::pair{size_t{0}, panels / 2}, {panels / 2, panels}}) {
      nbit_gemm(format,
                {input, rounded.data(), layout, packed.data(), begin, end, out.data(), columns, unpacked.data()});
    }
    return out;
  }

  /// With each block rounded to bytes, if the format does so.
  double expected(size_t row, size_t column) const {
    double sum = biases[column];
    for (size_t block = 0; block < format.blocks; ++block) {
      const size_t first = block * format.block_size;
      const size_t count = std::min(format.block_size, format.depth - first);
      const float* values = &reals[row * format.depth + first];
      float largest = 0;
      for (size_t i = 0; i < count; ++i) largest = std::max(largest, std::abs(values[i]));
      const size_t at = column * format.blocks + block;
      const double zero = format.has_zero_points ? zero_points[at] : 1 << (format.bits - 1);
      for (size_t i = 0; i < count; ++i) {
        const size_t bit = (first + i) * format.bits;
        const int weight = stored[column * column_bytes() + bit / 8] >> bit % 8 & ((1 << format.bits) - 1);
        const bool is_rounded = format.product != kShorts && std::isfinite(largest);
        const double value = is_rounded ? std::nearbyint(values[i] * (127 / largest)) * largest / 127.0 : values[i];
        sum += value * (weight - zero) * scales[at];
      }
    }
    return sum;
  }

  BlockFormat format;
  size_t rows;
  size_t columns;
  Guarded<float> reals;
  Guarded<uint8_t> stored;
  Guarded<float> scales;
  Guarded<float> zero_points;
  Guarded<float> biases;
};

TEST_CASE("nbit_gemm matches a scalar loop, and gives a row the same bits in a tile as alone") {
  for (const BlockProduct product : available_products()) {
    for (unsigned seed = 0; seed < 39; ++seed) {
      CAPTURE(product);
      CAPTURE(seed);
      Random random(seed);
      BlockFormat format{.bits = product == kShorts ? size_t{2} << seed % 3 : 4,
                         .block_size = size_t{16} << random.between(0, product == kBytePairs ? 1 : 4),
                         .has_zero_points = random.flip(),
                         .rounds_outliers = product != kShorts,
                         .product = product};
      format.depth = random.size(1, 3 * format.block_size);
      format.blocks = (format.depth + format.block_size - 1) / format.block_size;
      const Problem problem(format, seed < 36 ? 1 + seed % 12 : 85 + seed, 1 + seed % 19, random);
      const Guarded<float> all = problem.multiply(0, problem.rows);
      Comparison check(format.bits == 8 ? 1e-2 : 5e-4);
      for (size_t i = 0; i < all.size(); ++i) check(all[i], problem.expected(i / problem.columns, i % problem.columns));
      const size_t row = random.size(0, problem.rows - 1);
      const Guarded<float> alone = problem.multiply(row, row + 1);
      CHECK(std::equal(alone.begin(), alone.end(), &all[row * problem.columns]));
    }
  }
}

TEST_CASE("nbit_gemm holds its largest sums, and keeps a NaN to its row") {
  for (const BlockProduct product : available_products()) {
    CAPTURE(product);
    Random random(1);
    const size_t size = product == kBytePairs ? kMaxPairedBlockSize : kMaxBlockSize;
    const Problem problem({size, 4, size, 1, false, true, product}, 7, 9, random);
    std::ranges::fill(problem.stored, 0xFF);
    for (size_t i = 0; i < problem.reals.size(); ++i) problem.reals[i] = i / size % 2 == 0 ? 1 : -1;
    problem.reals[2 * size + 5] = NAN;
    const Guarded<float> all = problem.multiply(0, problem.rows);
    Comparison check(1e-5);
    for (size_t i = 0; i < all.size(); ++i) check(all[i], problem.expected(i / problem.columns, i % problem.columns));
  }
}

}  // namespace
}  // namespace lanewise::kernels

#include "kernels/int8/finishing.h"

#include <doctest/doctest.h>

#include "base/checked.h"
#include "kernels/int8/rounding.h"
#include "quant/requantize.h"

namespace lanewise::kernels::tester {

TEST_CASE("rows of any count of sums are finished in each form, and nothing between them is written") {
  Random random(1);
  for (size_t columns = 1; columns <= 35; ++columns) {
    CAPTURE(columns);
    const size_t rows = random.size(1, 3);
    const size_t padded = round_up<size_t>(columns, 4);
    const Guarded<int32_t> sums = random.integers<int32_t>(rows * padded, -90'000, 90'000);
    std::vector<int32_t> expected(sums.begin(), sums.end());
    const int8::SumBlock block{sums.data(), padded, rows, columns};
    const Guarded<int32_t> row_values = random.integers<int32_t>(rows, -99, 99);
    const Guarded<int32_t> column_values = random.integers<int32_t>(columns, -99, 99);
    const size_t step = random.size(0, 1);
    int8::add_outer_product(block, row_values.data(), step, column_values.data());

    const Guarded<float> scales = random.reals(columns, 0, 0.003F);
    const Guarded<float> row_scales = random.reals(rows);
    const Guarded<float> bias = random.reals(columns);
    const Guarded<int32_t> values = random.integers<int32_t>(columns, 1 << 30, INT32_MAX);
    const Guarded<int32_t> shifts = random.integers<int32_t>(columns, -14, 1);
    const Guarded<int32_t> raises(columns);
    const Guarded<int32_t> masks(columns);
    const Guarded<float> units(columns);
    for (size_t c = 0; c < columns; ++c) {
      raises[c] = 1 << std::max(shifts[c], 0);
      masks[c] = (1 << std::max(-shifts[c], 0)) - 1;
      units[c] = 1 / static_cast<float>(masks[c] + 1);
    }
    const int8::ByteRange range = random_range(random);
    const size_t stride = columns + 1;
    const Guarded<uint8_t> rounded(rows * stride - 1);
    const Guarded<uint8_t> exact(rounded.size());
    const Guarded<float> reals(rounded.size());
    int8::requantize_sums(block, scales.data(), range, {rounded.data(), stride});
    int8::requantize_sums_exactly(block, {values.data(), raises.data(), masks.data(), units.data()}, range,
                                  {exact.data(), stride});
    int8::dequantize_sums(block, {row_scales.data(), step, scales.data(), bias.data(), -50, 70},
                          {reals.data(), stride * sizeof(float)});

    Comparison check;
    for (size_t i = 0; i < rounded.size(); ++i) {
      const size_t row = i / stride;
      const size_t c = i % stride;
      if (c == columns) {
        check(rounded.is_untouched(i) && exact.is_untouched(i) && reals.is_untouched(i), true);
        continue;
      }
      const int32_t sum = expected[row * padded + c] + row_values[row * step] * column_values[c];
      check(sums[row * padded + c], sum);
      check(rounded[i], stored(static_cast<float>(sum) * scales[c], range));
      check(exact[i], stored(multiply_rounding_twice(sum, {values[c], shifts[c]}), range));
      check(reals[i],
            std::clamp(static_cast<float>(sum) * (row_scales[row * step] * scales[c]) + bias[c], -50.0F, 70.0F));
    }
  }
}

}  // namespace lanewise::kernels::tester

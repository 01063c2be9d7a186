#include "kernels/int8/resize.h"

#include <doctest/doctest.h>

#include "kernels/int8/rounding.h"

namespace lanewise::kernels::tester {

TEST_CASE("pixels of any count of byte channels are interpolated, in two steps or in one") {
  constexpr size_t kWidth = 3;
  Random random(1);
  for (size_t channels = 1; channels <= 35; ++channels) {
    CAPTURE(channels);
    const Guarded<uint8_t> image = random.bytes(2 * kWidth * channels);
    // Eighths keep every product exact, and make many ties.
    const auto between = [&](size_t lower, size_t step) {
      return int8::Between{static_cast<uint32_t>(lower * step), static_cast<uint32_t>((lower + 1) * step),
                           static_cast<float>(random.between(0, 8)) / 8};
    };
    std::vector<int8::Between> columns(random.size(1, 5));
    for (int8::Between& column : columns) column = between(random.size(0, kWidth - 2), channels);
    const int8::Between rows = between(0, kWidth * channels);
    const int8::ResizeRow row{columns, channels, random_flip(random)};
    const Guarded<uint8_t> quick(columns.size() * channels);
    const Guarded<uint8_t> exact(quick.size());
    const Guarded<float> lower(quick.size() + 15);
    const Guarded<float> upper(quick.size() + 15);
    int8::interpolate_columns(row, image.data() + rows.lower, lower.data());
    int8::interpolate_columns(row, image.data() + rows.upper, upper.data());
    int8::interpolate_rows(row, lower.data(), upper.data(), rows.fraction, quick.data());
    int8::interpolate_exactly(row, image.data(), rows, exact.data());
    Comparison check;
    for (size_t i = 0; i < quick.size(); ++i) {
      const int8::Between& column = columns[i / channels];
      const auto value = [&](size_t at) -> double { return (image[at + i % channels] ^ row.flip) - row.flip; };
      const auto along = [&](size_t line) {
        return std::lerp(value(line + column.lower), value(line + column.upper), column.fraction);
      };
      const auto expected =
          static_cast<uint8_t>(std::lround(std::lerp(along(rows.lower), along(rows.upper), rows.fraction)));
      check(quick[i], expected);
      check(exact[i], expected);
    }
  }
}

}  // namespace lanewise::kernels::tester

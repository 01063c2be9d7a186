#include "kernels/pixels.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "kernels/tester.h"

namespace lanewise::kernels::tester {

TEST_CASE("a row of any count of pixels is blended and mixed, into planes or interleaved") {
  constexpr size_t kWidth = 5;
  for (unsigned seed = 0; seed < 76; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const size_t pixel_bytes = random.size(3, 4);
    const Guarded<uint8_t> source = random.bytes(2 * kWidth * pixel_bytes);
    const auto tap = [&](size_t step, size_t last) {
      const float weight = random.real(0, 1);
      return PixelTap{static_cast<uint32_t>(step * random.size(0, last)),
                      static_cast<uint32_t>(step * random.size(0, last)), weight, 1 - weight};
    };
    const PixelTap row = tap(kWidth * pixel_bytes, 1);
    std::vector<PixelTap> columns(1 + seed / 4);
    for (PixelTap& column : columns) column = tap(pixel_bytes, kWidth - 1);
    const size_t channels = seed % 2 == 0 ? 1 : 3;
    const bool has_planes = seed / 2 % 2 == 0;
    PixelTransform transform{.low = 10,
                             .high = 240,
                             .channels = static_cast<int>(channels),
                             .pixel_stride = has_planes ? 1 : channels,
                             .channel_stride = has_planes ? columns.size() : 1};
    for (size_t i = 0; i < 12; ++i) transform.mix[i / 4][i % 4] = random.real(0, 0.7F);
    for (float& bias : transform.bias) bias = random.real(-30, 30);

    const Guarded<float> reals(columns.size() * channels);
    const Guarded<uint8_t> bytes(reals.size());
    convert_pixel_row(source.data(), row, columns, transform, reals.data());
    convert_pixel_row(source.data(), row, columns, transform, bytes.data());
    Comparison check(1e-4);
    for (size_t i = 0; i < reals.size(); ++i) {
      const PixelTap& column = columns[i / channels];
      double expected = transform.bias[i % channels];
      for (size_t k = 0; k < 3; ++k) {
        const auto along = [&](size_t line) {
          return source[line + column.first + k] * column.first_weight +
                 source[line + column.second + k] * column.second_weight;
        };
        expected += transform.mix[k][i % channels] *
                    (along(row.first) * row.first_weight + along(row.second) * row.second_weight);
      }
      const size_t at = i / channels * transform.pixel_stride + i % channels * transform.channel_stride;
      check(reals[at], expected);
      check(std::abs(bytes[at] - std::clamp(expected, 10.0, 240.0)) < 0.501, true);
    }
  }
}

}  // namespace lanewise::kernels::tester

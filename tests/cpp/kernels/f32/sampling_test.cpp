#include "kernels/f32/sampling.h"

#include <doctest/doctest.h>

#include <cmath>

#include "kernels/tester.h"

using namespace lanewise::kernels;
using namespace lanewise::kernels::tester;

TEST_CASE("sample_planes weighs each pixel by its nearness, for every count of points") {
  Random random(0);
  Comparison check(1e-5);
  for (const size_t count : {1, 2, 3, 4, 5, 11, 2051}) {
    const Guarded<float> planes = random.reals(2 * 3 * 5);
    const Guarded<float> points = random.reals(2 * count, -2, 2);
    const Guarded<float> out(2 * (count + 1));
    sample_planes({.sizes = {3, 5}, .align_corners = true}, points.data(), count, planes.data(), 2, out.data(),
                  count + 1);
    CHECK(out.is_untouched(count));
    for (size_t i = 0; i < 2 * count; ++i) {
      const double x = (points[2 * (i % count)] + 1.0) * 2;
      const double y = points[2 * (i % count) + 1] + 1.0;
      double sum = 0;
      for (int row = 0; row < 3; ++row) {
        for (int column = 0; column < 5; ++column) {
          sum += planes[i / count * 15 + row * 5 + column] * std::fmax(1 - std::fabs(y - row), 0) *
                 std::fmax(1 - std::fabs(x - column), 0);
        }
      }
      check(out[i + i / count], sum);
    }
  }
}

TEST_CASE("blend_pixels matches a scalar loop for every count of channels") {
  Random random(1);
  Comparison check(1e-5);
  for (size_t channels = 1; channels < 70; ++channels) {
    const Guarded<float> image = random.reals(6 * channels);
    const Guarded<float> out(channels);
    const LineTap rows[] = {{0, 0.25F}, {3 * channels, 0.75F}};
    const LineTap columns[] = {{channels, 2}, {2 * channels, -1}};
    const size_t row_count = channels % 3;
    blend_pixels(image.data(), rows, row_count, columns, 2, channels, out.data());
    for (size_t c = 0; c < channels; ++c) {
      double sum = 0;
      for (size_t row = 0; row < row_count; ++row) {
        for (const LineTap& column : columns)
          sum += image[rows[row].offset + column.offset + c] * rows[row].weight * column.weight;
      }
      check(out[c], sum);
    }
  }
}

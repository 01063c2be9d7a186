#include "backends/simd/pixels.h"

#include <doctest/doctest.h>

#include <vector>

namespace lanewise {
namespace {

TEST_CASE("a picture is enlarged into planes, and its bytes saturate") {
  const uint8_t rgb[] = {0, 100, 200, 40, 200, 0};
  PixelConversion conversion{.x = {4, 0, 2}, .y = {1, 0, 1}, .channels_first = true};
  for (size_t channel = 0; channel < 3; ++channel) conversion.weights[channel][channel] = 1;
  const Tensor pixels = Tensor::copy_of(ElementType::kUint8, {1, 2, 3}, rgb);

  CHECK(pixels_to_tensor(pixels, conversion).to_ints() ==
        std::vector<int64_t>{0, 10, 30, 40, 100, 125, 175, 200, 200, 150, 50, 0});
  conversion.type = ElementType::kInt8;
  conversion.weights[0][3] = -140;
  CHECK(pixels_to_tensor(pixels, conversion).to_ints() ==
        std::vector<int64_t>{-128, -128, -110, -100, 100, 125, 127, 127, 127, 127, 50, 0});
}

}  // namespace
}  // namespace lanewise

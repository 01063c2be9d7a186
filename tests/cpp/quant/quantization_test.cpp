#include "quant/quantization.h"

#include <doctest/doctest.h>

#include <cmath>

#include "base/error.h"

namespace lanewise {
namespace {

QuantizationPtr check(const Shape& shape, std::vector<float> scales, const std::vector<int64_t>& zero_points,
                      int64_t axis, ElementType type = ElementType::kInt8) {
  return checked_quantization("stem/weights", type, &shape, std::move(scales), zero_points, axis);
}

}  // namespace

TEST_CASE("bad quantization parameters are refused under the tensor's name") {
  using doctest::Contains;
  CHECK_THROWS_WITH(check({2, 3}, {1, 1}, {}, 1), Contains("\"stem/weights\": it has 2 scales, but axis 1"));
  CHECK_THROWS_WITH(check({2, 3}, {1, 1}, {}, 2), Contains("axis is 2, but its rank is 2"));
  CHECK_THROWS_WITH(check({2, 3}, {1, 1}, {}, -3), Contains("axis is -3"));
  CHECK_THROWS_WITH(check({2, 3}, {1, 1}, {}, int64_t{1} << 32), Contains("axis is 4294967296"));
  CHECK_THROWS_WITH(check({}, {1, 1}, {}, 0), Contains("its rank is 0"));
  CHECK_THROWS_WITH(check({2}, {}, {}, 0), Contains("no scale"));
  CHECK_THROWS_WITH(check({2}, {1, 1}, {0, 0, 0}, 0), Contains("3 zero points"));
  for (const float scale : {-0.5F, NAN, INFINITY}) {
    CHECK_THROWS_WITH(check({2}, {1, scale}, {}, 0), Contains("its scale 1 is"));
  }
  CHECK_THROWS_WITH(check({2}, {1}, {128}, 0), Contains("zero point 0 is 128, outside the range of int8"));
  CHECK_THROWS_WITH(check({2}, {1}, {-1}, 0, ElementType::kUint8), Contains("zero point 0 is -1"));
  CHECK_THROWS_WITH(check({2}, {1}, {int64_t{1} << 32}, 0, ElementType::kInt32), Contains("zero point 0 is"));
}

TEST_CASE("what converters emit is accepted") {
  CHECK(*check({3, 2}, {0.5F, 0, 2}, {}, 0) == Quantization{{0.5F, 0, 2}, {0, 0, 0}, 0});
  CHECK(*check({2}, {1, 2}, {0, 0}, 3, ElementType::kInt32) == Quantization{{1, 2}, {0, 0}, 0});
  CHECK(*check({3, 2}, {1, 2}, {7}, -1) == Quantization{{1, 2}, {7, 7}, 1});
  CHECK(*check({kUnknownDim, 3}, {1, 2}, {}, 0) == Quantization{{1, 2}, {0, 0}, 0});
  CHECK(*check({3}, {1}, {-128}, 5) == Quantization{{1}, {-128}, 0});
}

}  // namespace lanewise

#include "quant/fixed_point.h"

#include <doctest/doctest.h>

#include <cmath>

namespace lanewise {

TEST_CASE("a multiplier rounds twice, as TFLite's does") {
  const Multiplier quarter = Multiplier::from(0.25);
  // 5/4 becomes 5/2, which rounds to 3, and then 3/2.
  CHECK(multiply_rounding_twice(5, quarter) == 2);
  CHECK(multiply_rounding_twice(-5, quarter) == -1);
  CHECK(multiply_rounding_twice(-6, quarter) == -2);
  CHECK(multiply_rounding_twice(1000, Multiplier::from(0)) == 0);
  CHECK(multiply_rounding_twice(1000, Multiplier::from(12.5)) == 12500);
}

TEST_CASE("the 16-bit logistic and tanh stay near the real functions for every input") {
  double logistic_error = 0;
  double tanh_error = 0;
  for (int32_t x = INT16_MIN; x <= INT16_MAX; ++x) {
    const double real = x / 4096.0;
    logistic_error = std::max(logistic_error, std::abs(kFixed16.logistic(x, 3) - 32768 / (1 + std::exp(-real))));
    tanh_error = std::max(tanh_error, std::abs(kFixed16.tanh(x, 3) - 32768 * std::tanh(real)));
  }
  CHECK(logistic_error < 8);
  CHECK(tanh_error < 16);
}

TEST_CASE("the inverse square root holds over the whole range of int32") {
  for (int64_t x = 1; x <= INT32_MAX; x += x / 7 + 1) {
    const Multiplier root = inverse_square_root(static_cast<int32_t>(x));
    CHECK(std::ldexp(root.value, root.shift - 31) * std::sqrt(x) == doctest::Approx(1).epsilon(1e-4));
  }
}

}  // namespace lanewise

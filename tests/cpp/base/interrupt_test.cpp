#include "base/interrupt.h"

#include <doctest/doctest.h>

namespace lanewise {
namespace {

constexpr int64_t kManySteps = 1'000'000;

TEST_CASE("a watch hears of small steps once they have gathered, and loses none") {
  int64_t heard = 0;
  const auto check = [&](int64_t steps) { heard = steps; };
  const InterruptWatch watch(check);
  for (int64_t step = 0; step < kManySteps; ++step) count_steps(1);
  const int64_t unasked = heard;
  check_interrupt();
  const int64_t asked = heard;
  CHECK(unasked > kManySteps / 2);
  CHECK(asked == kManySteps);
}

TEST_CASE("an inner watch suspends the outer one") {
  int64_t outer_steps = 0;
  int64_t inner_steps = 0;
  const auto check_outer = [&](int64_t steps) { outer_steps = steps; };
  const auto check_inner = [&](int64_t steps) { inner_steps = steps; };
  const InterruptWatch outer(check_outer);
  count_steps(5);
  {
    const InterruptWatch inner(check_inner);
    count_steps(kManySteps);
    count_steps(3);
  }
  add_steps(kManySteps);
  count_steps(2);
  CHECK(inner_steps == kManySteps);
  CHECK(outer_steps == kManySteps + 7);
}

TEST_CASE("absurd counts do not overflow") {
  int64_t heard = 0;
  const auto check = [&](int64_t steps) { heard = steps; };
  const InterruptWatch watch(check);
  for (int times = 0; times < 9; ++times) count_steps(INT64_MAX);
  CHECK(heard > INT64_MAX / 8);
}

}  // namespace
}  // namespace lanewise

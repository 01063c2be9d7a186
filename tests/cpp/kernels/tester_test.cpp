#include "kernels/tester.h"

#include <doctest/doctest.h>

#include <cmath>
#include <utility>

namespace lanewise::kernels::tester {

TEST_CASE("a guard notices one byte that is written on either side of its buffer") {
  GuardedBytes bytes(5);
  for (const ptrdiff_t at : {-64, -1, 0, 4, 5, 68}) {
    const std::byte before = std::exchange(bytes.data()[at], std::byte{0});
    CHECK(bytes.has_intact_guards() == (at >= 0 && at < 5));
    CHECK(bytes.is_untouched(0, 5) == (at < 0 || at >= 5));
    bytes.data()[at] = before;
  }
  CHECK(std::isnan(Guarded<float>(3)[3]));
}

}  // namespace lanewise::kernels::tester

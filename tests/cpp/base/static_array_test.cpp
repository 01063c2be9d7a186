#include "base/static_array.h"

#include <doctest/doctest.h>

#include <type_traits>

namespace lanewise {
namespace {

static_assert(std::is_trivially_copyable_v<StaticArray<int, 4>>);
static_assert(sizeof(StaticArray<int, 4>) == 4 * sizeof(int));

TEST_CASE("a StaticArray is filled by its constructor, and copied by value") {
  const StaticArray<int, 3> filled(7);
  StaticArray<int, 3> copy = filled;
  copy[1] = 2;
  for (const int element : filled) CHECK(element == 7);
  CHECK(copy[0] == 7);
  CHECK(copy[1] == 2);
}

}  // namespace
}  // namespace lanewise

#include "kernels/convert.h"

#include <doctest/doctest.h>

#include "kernels/tester.h"

namespace lanewise::kernels::tester {
namespace {

template <class T>
void check_conversion(Conversion convert, int low, int high) {
  Random random(1);
  for (size_t count = 1; count <= 35; ++count) {
    CAPTURE(count);
    const Guarded<T> from = random.integers<T>(count, low, high);
    const Guarded<float> to(count);
    convert(from.data(), to.data(), count);
    Comparison check;
    for (size_t i = 0; i < count; ++i) check(to[i], static_cast<float>(from[i]));
  }
}

template <class T>
void check_relations() {
  Random random(2);
  for (size_t count = 1; count <= 35; ++count) {
    for (const Relation relation : {Relation::kEqual, Relation::kLess, Relation::kLessOrEqual}) {
      CAPTURE(count);
      const size_t a_step = random.size(0, 1);
      const size_t b_step = random.size(0, 1);
      const Guarded<T> a = random.integers<T>(a_step == 0 ? 1 : count, -2, 2);
      const Guarded<T> b = random.integers<T>(b_step == 0 ? 1 : count, -2, 2);
      const Guarded<uint8_t> out(count);
      compare(relation, a.data(), a_step, b.data(), b_step, out.data(), count);
      Comparison check;
      for (size_t i = 0; i < count; ++i) {
        const T left = a[i * a_step];
        const T right = b[i * b_step];
        check(out[i], (relation != Relation::kLess && left == right) || (relation != Relation::kEqual && left < right));
      }
    }
  }
}

TEST_CASE("any count of integers becomes floats") {
  check_conversion<uint8_t>(floats_from_uint8, 0, UINT8_MAX);
  check_conversion<int8_t>(floats_from_int8, INT8_MIN, INT8_MAX);
  check_conversion<int32_t>(floats_from_int32, INT32_MIN, INT32_MAX);
}

TEST_CASE("any count of elements is compared") {
  check_relations<float>();
  check_relations<int32_t>();
}

}  // namespace
}  // namespace lanewise::kernels::tester

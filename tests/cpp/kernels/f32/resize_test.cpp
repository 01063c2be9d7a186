#include "kernels/f32/resize.h"

#include <doctest/doctest.h>

#include "kernels/tester.h"

namespace lanewise::kernels::tester {

TEST_CASE("float items of any length are blended") {
  constexpr int kItems = 3;
  Random random(1);
  for (size_t taps = 1; taps <= 4; ++taps) {
    for (size_t length = 1; length <= 19; ++length) {
      INFO(taps, " taps, length ", length);
      const size_t count = random.size(1, 5);
      const Guarded<float> input = random.reals(kItems * length);
      const Guarded<int32_t> indices = random.integers<int32_t>(count * taps, 0, kItems - 1);
      const Guarded<float> weights = random.reals(count * taps);
      const Guarded<float> out(count * length);
      blend_items(input.data(), indices.data(), weights.data(), taps, count, length, out.data());
      Comparison check(1e-6);
      for (size_t i = 0; i < out.size(); ++i) {
        double sum = 0;
        for (size_t t = i / length * taps; t < (i / length + 1) * taps; ++t)
          sum += weights[t] * input[indices[t] * length + i % length];
        check(out[i], sum);
      }
    }
  }
}

}  // namespace lanewise::kernels::tester

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "kernels/double_gemm.h"
#include "kernels/tester.h"
#include "kernels/words.h"

using namespace lanewise::kernels;
using namespace lanewise::kernels::tester;

TEST_CASE("multiply_doubles matches a scalar loop for every part of a tile") {
  Random random(0);
  Comparison check;
  for (size_t round = 0; round < 36; ++round) {
    const size_t rows = 1 + round / 4;
    const size_t columns = 1 + round % 4;
    const size_t depth = random.size(1, 9);
    const Guarded<double> a = random.integers<double>(rows * depth, -99999, 99999);
    const Guarded<double> b = random.integers<double>(depth * columns, -99999, 99999);
    const Guarded<double> panel(depth * DoubleGemm::kColumns);
    const Guarded<double> out(rows * columns);
    multiply_doubles(
        {a.data(), rows, depth, b.data(), columns, 1, columns, nullptr, out.data(), columns, panel.data()});
    for (size_t i = 0; i < out.size(); ++i) {
      double sum = 0;
      for (size_t k = 0; k < depth; ++k) sum += a[i / columns * depth + k] * b[k * columns + i % columns];
      check(out[i], sum);
    }
  }
}

TEST_CASE("floats become words by either rule for ties, and come back") {
  Random random(1);
  Comparison check;
  for (size_t count = 1; count < 40; ++count) {
    const bool ties_away = count % 2 == 0;
    const Guarded<float> reals = random.integers<float>(count, -80000, 80000);
    reals[count / 2] = count % 3 == 0 ? NAN : count % 3 == 1 ? -INFINITY : 0x1.fffffep-1F;
    const Guarded<float> steps(count);
    const Guarded<int16_t> words(count);
    const Guarded<float> back(count);
    (ties_away ? kRoundStepsAway : kRoundSteps).run({reals.data(), nullptr, steps.data(), count, 2, 7});
    kStoreWords.run({steps.data(), nullptr, words.data(), count, -30000, 32767});
    kDequantizeSigned.run({words.data(), nullptr, back.data(), count, 2, 7});
    for (size_t i = 0; i < count; ++i) {
      const double whole = std::isnan(reals[i]) ? 0
                           : ties_away          ? std::round(reals[i] / 2)
                                                : std::nearbyint(reals[i] / 2);
      check(words[i], std::clamp(whole + 7, -30000.0, 32767.0));
      check(back[i], (words[i] - 7) * 2);
    }
  }
}

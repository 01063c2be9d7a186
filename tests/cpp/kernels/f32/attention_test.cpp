#include "kernels/f32/attention.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "kernels/tester.h"

namespace lanewise::kernels {
namespace {

using namespace tester;

TEST_CASE("one query's products with keys and with values match scalar loops, for every tail") {
  Random random(1);
  Comparison check(1e-5);
  for (size_t count = 1; count <= 17; ++count) {
    for (const size_t size : {4, 12, 16, 32, 52, 64, 128}) {
      const size_t stride = size * random.size(1, 3);
      const Guarded<float> stored = random.reals((count - 1) * stride + size);
      const TokenVectors vectors{stored.data(), stride, count, size};
      const Guarded<float> query = random.reals(size);
      const Guarded<float> products(count);
      multiply_keys(query.data(), vectors, products.data());
      for (size_t key = 0; key < count; ++key) {
        double sum = 0;
        for (size_t i = 0; i < size; ++i) sum += double{query[i]} * stored[key * stride + i];
        check(products[key], sum);
      }

      const Guarded<float> weights = random.reals(count);
      const Guarded<float> mixed(size);
      std::ranges::copy(query, mixed.data());
      mix_values(weights.data(), vectors, mixed.data());
      const Guarded<float> added(size);
      add_spans(vectors, 0.5F, added.data());
      for (size_t i = 0; i < size; ++i) {
        double mix = query[i];
        double sum = 0;
        for (size_t key = 0; key < count; ++key) {
          mix += double{weights[key]} * stored[key * stride + i];
          sum += stored[key * stride + i];
        }
        check(mixed[i], mix);
        check(added[i], sum / 2);
      }
    }
  }
}

TEST_CASE("weigh_keys is a softmax with a scale, a cap, a mask and a sink") {
  Random random(2);
  Comparison check(1e-5);
  for (size_t trial = 0; trial < 160; ++trial) {
    const size_t count = 1 + trial % 20;
    const Guarded<float> mask = random.reals(count, -3, 0);
    for (size_t key = 1; key < count; key += 3) mask[key] = -INFINITY;
    const Scoring scoring{random.real(0.1F, 2), random.flip() ? 5.0F : 0, random.flip() ? mask.data() : nullptr,
                          random.flip() ? random.real() : -INFINITY};
    const Guarded<float> products = random.reals((count + 3) / 4 * 4, -8, 8);
    std::vector<double> expected;
    double sum = std::exp(double{scoring.sink});
    for (size_t key = 0; key < count; ++key) {
      double score = double{products[key]} * scoring.scale;
      if (scoring.softcap > 0) score = scoring.softcap * std::tanh(score / scoring.softcap);
      sum += expected.emplace_back(std::exp(score + (scoring.mask ? mask[key] : 0)));
    }
    const float factor = weigh_keys(scoring, products.data(), count);
    for (size_t key = 0; key < products.size(); ++key) {
      check(products[key] * factor, key < count ? expected[key] / sum : 0);
    }
  }
}

TEST_CASE("rotate_pairs turns halves and neighbours") {
  Random random(3);
  Comparison check(1e-6);
  for (const size_t pairs : {4, 8, 20}) {
    for (const bool interleaved : {false, true}) {
      const Guarded<float> input = random.reals(2 * pairs);
      const Guarded<float> cosines = random.reals(pairs);
      const Guarded<float> sines = random.reals(pairs);
      const Guarded<float> out(2 * pairs);
      rotate_pairs(input.data(), cosines.data(), sines.data(), pairs, interleaved, out.data());
      for (size_t pair = 0; pair < pairs; ++pair) {
        const size_t x = interleaved ? 2 * pair : pair;
        const size_t y = interleaved ? x + 1 : pair + pairs;
        check(out[x], double{input[x]} * cosines[pair] - double{input[y]} * sines[pair]);
        check(out[y], double{input[x]} * sines[pair] + double{input[y]} * cosines[pair]);
      }
    }
  }
}

}  // namespace
}  // namespace lanewise::kernels

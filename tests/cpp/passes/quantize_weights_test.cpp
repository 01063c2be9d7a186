#include "passes/optimize/quantize_weights.h"

#include <doctest/doctest.h>

#include <cmath>

#include "ops/standard/ops.h"
#include "passes/quantized_graph.h"

namespace lanewise::testing {

using enum ElementType;

TEST_CASE("each output stays within a hundredth of its own row's and column's size") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    QuantizedGraph g(seed);
    const bool transposed = seed % 2 == 0;
    const int64_t depth = 32 + g.pick(100);
    // Rows and columns of very different sizes would drown under a shared scale. One of each is all zeros.
    const Tensor x = g.noise(kFloat32, {2, 2, depth});
    const Tensor w = g.noise(kFloat32, transposed ? Shape{5, depth} : Shape{depth, 5});
    const auto size = [](int64_t index) { return index == 1 ? 0 : std::pow(10, index - 2); };
    for (int i = 0; i < 4 * depth; ++i) x.set_real(i, x.real_at(i) * size(i / depth));
    for (int i = 0; i < 5 * depth; ++i) w.set_real(i, w.real_at(i) * size(transposed ? i / depth : i % 5));
    g.graph().outputs = {g.add(ops::MatMul, {g.feed(x), g.constant(w)}, {{attr::transpose_b, transposed}})};
    const Tensor exact = g.run()[0];
    quantize_weights(g.graph());
    CHECK(g.operators() == "DynamicQuantize QuantizedMatMul");
    const Tensor result = g.run()[0];
    REQUIRE(result.shape == exact.shape);
    for (int i = 0; i < 20; ++i) {
      CHECK(std::abs(result.real_at(i) - exact.real_at(i)) <= size(i / 5) * size(i % 5) * std::sqrt(depth) / 100);
    }
  }
}

TEST_CASE("products of one input share its quantization, and keep their bias") {
  QuantizedGraph g(1);
  const ValueId x = g.feed(Tensor::zeros(kFloat32, {1, 40}));
  const Tensor bias = g.noise(kFloat32, {3});
  g.graph().outputs = {g.add(ops::MatMul, {x, g.constant(g.noise(kFloat32, {40, 3})), g.constant(bias)}),
                       g.add(ops::MatMul, {x, g.constant(g.noise(kFloat32, {40, 6}))})};
  quantize_weights(g.graph());
  CHECK(g.operators() == "DynamicQuantize QuantizedMatMul QuantizedMatMul");
  CHECK(g.run()[0].real_at(2) == bias.real_at(2));
}

TEST_CASE("short sums, products of two activations and weights that are not finite stay in floats") {
  QuantizedGraph g(2);
  const ValueId x = g.feed(g.noise(kFloat32, {2, 40}));
  g.graph().outputs = {g.add(ops::MatMul, {g.feed(g.noise(kFloat32, {2, 8})), g.constant(g.noise(kFloat32, {8, 64}))}),
                       g.add(ops::MatMul, {x, g.feed(g.noise(kFloat32, {40, 3}))}),
                       g.add(ops::MatMul, {x, g.constant(Tensor::filled(kFloat32, {40, 3}, -INFINITY))})};
  quantize_weights(g.graph());
  CHECK(g.operators() == "MatMul MatMul MatMul");
}

}  // namespace lanewise::testing

#include <doctest/doctest.h>

#include "backends/both_backends.h"
#include "ops/standard/ops.h"

using namespace lanewise;
using namespace lanewise::op_test;

TEST_CASE("float matrix products match the reference, with constant and changing operands") {
  for (int seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const bool is_large = dice.one_in(12);
    const int64_t depth = is_large ? dice.between(500, 700) : dice.between(0, 20);
    const int64_t columns = dice.between(1, is_large ? 150 : 70);
    const bool transposed = dice.one_in(2);
    Shape a{dice.pick({1, 1, dice.between(2, 14), dice.between(2, 60)}), depth};
    Shape b = transposed ? Shape{columns, depth} : Shape{depth, columns};
    for (int64_t axes = is_large ? 0 : dice.between(0, 2); axes > 0; --axes) {
      const int64_t size = dice.between(1, 3);
      a.insert(0, dice.one_in(4) ? 1 : size);
      b.insert(0, dice.one_in(2) ? 1 : size);
    }
    const Inputs operands{dice.reals(a), dice.reals(b), dice.one_in(2) ? dice.reals({columns}) : Tensor{},
                          dice.reals({a[a.rank() - 2], dice.one_in(2) ? columns : 1})};
    const bool is_constant = dice.one_in(2);
    const auto recipe = [&](FedGraph& graph) -> std::vector<ValueId> {
      const auto operand = [&](size_t i) { return is_constant ? graph.weights(operands[i]) : graph.feed(operands[i]); };
      const ValueId product =
          graph.add(ops::MatMul, {graph.feed(operands[0]), operand(1), operand(2)}, {{attr::transpose_b, transposed}});
      return {graph.add(ops::Silu, {graph.add(ops::Add, {product, graph.feed(operands[3])})})};
    };
    const Comparison result = compare_backends(recipe, dice.one_in(2), dice.options());
    INFO("seed ", seed, ": ", result.kernels);
    CHECK(result.difference < 1e-5);
    CHECK(result.count("gem") == (depth > 0 ? 1 : 0));
    if (columns > 1) CHECK_FALSE(result.ran("elementwise"));
  }
}

TEST_CASE("a fused addition may turn out to enlarge the product") {
  const auto recipe = [](FedGraph& graph) -> std::vector<ValueId> {
    const ValueId product = graph.add(ops::MatMul, {graph.feed(noise({1, 5}, 1)), graph.weights(noise({5, 9}, 2))});
    return {graph.add(ops::Tanh, {graph.add(ops::Add, {product, graph.feed(noise({7, 9}, 3))})})};
  };
  const Comparison result = compare_backends(recipe);
  CHECK(result.difference < 1e-6);
  CHECK(result.kernels == "gemv_f32 ");
}

TEST_CASE("a product that is also an output is not fused away") {
  const auto recipe = [](FedGraph& graph) -> std::vector<ValueId> {
    const ValueId product = graph.add(ops::MatMul, {graph.feed(noise({3, 5}, 1)), graph.weights(noise({5, 9}, 2))});
    return {product, graph.add(ops::Clip, {product}, {{attr::min, 0.0}})};
  };
  const Comparison result = compare_backends(recipe);
  CHECK(result.difference < 1e-6);
  CHECK(result.kernels == "gemm_f32 elementwise_f32 ");
}

TEST_CASE("a matrix that two products share is packed once, unless their biases differ") {
  const auto recipe_with = [](int second_bias) -> GraphRecipe {
    return [=](FedGraph& graph) -> std::vector<ValueId> {
      const ValueId weights = graph.weights(noise({64, 64}, 1));
      const ValueId first =
          graph.add(ops::MatMul, {graph.feed(noise({3, 64}, 2)), weights, graph.weights(noise({64}, 3))});
      return {graph.add(ops::MatMul, {first, weights, graph.weights(noise({64}, second_bias))})};
    };
  };
  for (const int copies : {1, 2}) {
    CHECK(compare_backends(recipe_with(2 + copies)).difference < 1e-5);
    CHECK(Session(make_model(recipe_with(2 + copies), true).model, {}).memory().weights / (64 * 64 * 4) == copies);
  }
}

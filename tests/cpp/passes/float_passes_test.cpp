#include <doctest/doctest.h>

#include <numbers>

#include "backends/both_backends.h"
#include "ops/standard/ops.h"
#include "passes/optimize/fold_into_weights.h"
#include "passes/optimize/recognise_functions.h"
#include "passes/optimize/sink_transposes.h"
#include "passes/simplify.h"

using namespace lanewise;
using namespace lanewise::op_test;

namespace {

using Body = std::function<ValueId(FedGraph&, ValueId)>;

/// The operators that are left after the passes. It also checks the result against the reference.
std::string rewritten(const Shape& input, const Body& body, bool is_static = true) {
  const auto recipe = [&](FedGraph& graph) -> std::vector<ValueId> {
    return {body(graph, graph.feed(noise(input, 1)))};
  };
  CHECK(compare_backends(recipe, is_static).difference < 1e-5);
  Graph graph = make_model(recipe, is_static).model.graph;
  for (const auto pass : {simplify, sink_transposes, recognise_functions, fold_into_weights}) pass(graph);
  std::string ops;
  for (const Node& node : graph.nodes) ops += text(ops.empty() ? "" : " ", node.type->name);
  return ops;
}

ValueId channels_first_conv(FedGraph& graph, ValueId x, int64_t channels) {
  x = graph.add(ops::Transpose, {x}, {{attr::perm, Shape{0, 2, 3, 1}}});
  x = graph.add(ops::Conv, {x, graph.weights(noise({channels, 1, 1, channels}, 2))});
  return graph.add(ops::Transpose, {x}, {{attr::perm, Shape{0, 3, 1, 2}}});
}

ValueId with(FedGraph& graph, OpRef op, ValueId x, double number) {
  return graph.add(op, {x, graph.scalar_like(x, number)});
}

}  // namespace

TEST_CASE("a channels-first network keeps only its first and last transposes, and batch normalisation folds away") {
  const Body network = [](FedGraph& g, ValueId x) {
    ValueId y = channels_first_conv(g, g.add(ops::Pad, {x, g.ints({0, 0, 1, 1, 0, 0, 1, 1})}), 4);
    y = g.add(ops::Add, {g.add(ops::Mul, {y, g.weights(noise({4, 1, 1}, 3))}), g.weights(noise({4, 1, 1}, 4))});
    y = g.add(ops::Mul, {y, g.add(ops::ReduceMean, {y, g.ints({2, 3})})});
    return channels_first_conv(g, g.add(ops::Concat, {y, channels_first_conv(g, y, 4)}, {{attr::axis, 1}}), 8);
  };
  for (const bool is_static : {true, false}) {
    CHECK(rewritten({2, 4, 5, 6}, network, is_static) ==
          "Pad Transpose Conv ReduceMean Mul Conv Concat Conv Transpose");
  }
}

TEST_CASE("a channel shuffle between two convolutions is one transpose") {
  CHECK(rewritten({1, 6, 4, 5}, [](FedGraph& g, ValueId x) {
          ValueId y = g.add(ops::Reshape, {channels_first_conv(g, x, 6), g.ints({1, 2, 3, 4, 5})});
          y = g.add(ops::Transpose, {y}, {{attr::perm, Shape{0, 2, 1, 3, 4}}});
          return channels_first_conv(g, g.add(ops::Reshape, {y, g.ints({1, 6, 4, 5})}), 6);
        }) == "Transpose Conv Reshape Transpose Reshape Conv Transpose");
}

TEST_CASE("padding goes into a window only where the result is the same") {
  const auto padded = [](OpRef op, double value, bool after_relu) -> Body {
    return [=](FedGraph& g, ValueId x) {
      if (after_relu) x = g.add(ops::Clip, {x}, {{attr::min, 0.0}});
      x = g.add(ops::Pad, {x, g.ints({0, 1, 0, 0, 0, 1, 2, 0}), g.scalar_like(x, value)});
      return op == ops::Conv ? g.add(op, {x, g.weights(noise({2, 3, 3, 3}, 2))})
                             : g.add(op, {x}, {{attr::kernel, Shape{3, 3}}});
    };
  };
  CHECK(rewritten({1, 5, 5, 3}, padded(ops::Conv, 0, false)) == "Conv");
  CHECK(rewritten({1, 5, 5, 3}, padded(ops::Conv, 1, false)) == "Pad Conv");
  CHECK(rewritten({1, 5, 5, 3}, padded(ops::MaxPool, 0, true)) == "Clip MaxPool");
  CHECK(rewritten({1, 5, 5, 3}, padded(ops::MaxPool, 0, false)) == "Pad MaxPool");
}

TEST_CASE("spelt-out activations are recognised, and near misses are not") {
  const auto gelu = [](double divisor) -> Body {
    return [=](FedGraph& g, ValueId x) {
      return with(g, ops::Mul,
                  g.add(ops::Mul, {x, with(g, ops::Add, g.add(ops::Erf, {with(g, ops::Div, x, divisor)}), 1)}), 0.5);
    };
  };
  CHECK(rewritten({40}, gelu(std::numbers::sqrt2)) == "Gelu");
  CHECK(rewritten({40}, gelu(1.5)) == "Div Erf Add Mul Mul");
  CHECK(rewritten({40}, [](FedGraph& g, ValueId x) {
          const ValueId inner = g.add(ops::Add, {x, with(g, ops::Mul, with(g, ops::Pow, x, 3), 0.044715)});
          return g.add(ops::Mul, {with(g, ops::Mul, x, 0.5),
                                  with(g, ops::Add, g.add(ops::Tanh, {with(g, ops::Mul, inner, 0.7978846)}), 1)});
        }) == "GeluTanh");
  CHECK(rewritten({40}, [](FedGraph& g, ValueId x) { return g.add(ops::Mul, {g.add(ops::Sigmoid, {x}), x}); }) ==
        "Silu");
  CHECK(rewritten({40}, [](FedGraph& g, ValueId x) {
          return with(
              g, ops::Div,
              g.add(ops::Mul, {x, g.add(ops::Clip, {with(g, ops::Add, x, 3)}, {{attr::min, 0.0}, {attr::max, 6.0}})}),
              6);
        }) == "HardSwish");
}

TEST_CASE("spelt-out normalisation is recognised along the last axis") {
  const auto norm = [](int64_t axis, bool centres) -> Body {
    return [=](FedGraph& g, ValueId x) {
      const auto mean = [&](ValueId id) { return g.add(ops::ReduceMean, {id, g.ints({axis})}); };
      if (centres) x = g.add(ops::Sub, {x, mean(x)});
      const ValueId deviation = g.add(ops::Sqrt, {with(g, ops::Add, mean(with(g, ops::Pow, x, 2)), 1e-3)});
      x = centres ? g.add(ops::Div, {x, deviation}) : g.add(ops::Mul, {x, g.add(ops::Reciprocal, {deviation})});
      return g.add(ops::Add, {g.add(ops::Mul, {g.weights(noise({10}, 2)), x}), g.weights(noise({10}, 3))});
    };
  };
  CHECK(rewritten({3, 10}, norm(-1, true)) == "LayerNorm");
  CHECK(rewritten({3, 10}, norm(1, false)) == "LayerNorm");
  CHECK(rewritten({3, 10}, norm(0, true)).starts_with("ReduceMean"));
}

TEST_CASE("operators that change nothing are dropped") {
  CHECK(rewritten({3, 4}, [](FedGraph& g, ValueId x) {
          x = g.add(ops::Cast, {g.add(ops::Reshape, {x, g.ints({3, -1})})}, {{attr::to, ElementType::kFloat32}});
          return g.add(ops::Neg, {g.add(ops::Slice, {x, g.ints({0}), g.ints({4}), g.ints({1})})});
        }) == "Neg");
}

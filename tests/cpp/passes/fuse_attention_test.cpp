#include "passes/optimize/fuse_attention.h"

#include <doctest/doctest.h>

#include <cmath>

#include "backends/both_backends.h"
#include "ops/standard/ops.h"
#include "ops/transformer/ops.h"

namespace lanewise::op_test {
namespace {

using enum ElementType;

ValueId transposed(FedGraph& graph, ValueId x, const Shape& order) {
  return graph.add(ops::Transpose, {x}, {{attr::perm, order}});
}

ValueId number(FedGraph& graph, double value) { return graph.scalar(kFloat32, value); }

/// The operators that the pass leaves, each followed by a space. It also checks that the answer stays the same.
std::string fused(const GraphRecipe& recipe, bool is_static = false) {
  CHECK(compare_backends(recipe, is_static).difference < 1e-5);
  Graph graph;
  FedGraph builder(graph, is_static);
  graph.outputs = recipe(builder);
  fuse_attention(graph);
  std::string names;
  for (const Node& node : graph.nodes) names += text(node.type->name, " ");
  return names;
}

/// Attention over [2, 3, 5, 4] operands, with `between` from the products to the weights.
GraphRecipe attention_with(const std::function<ValueId(FedGraph&, ValueId)>& between) {
  return [=](FedGraph& graph) -> std::vector<ValueId> {
    const ValueId q = graph.feed(noise({2, 3, 5, 4}, 1));
    const ValueId k = graph.feed(noise({2, 3, 5, 4}, 2));
    const ValueId v = graph.feed(noise({2, 3, 5, 4}, 3));
    return {graph.add(ops::MatMul, {between(graph, graph.add(ops::MatMul, {q, k}, {{attr::transpose_b, 1}})), v})};
  };
}

ValueId lower_triangle(FedGraph& graph) {
  return graph.feed(run(ops::Trilu, {Tensor::filled(kBool, {5, 5}, 1)}, {{attr::upper, 0}}));
}

TEST_CASE("an encoder's attention takes in its scale, its mask and all four transposes") {
  const GraphRecipe recipe = [](FedGraph& graph) -> std::vector<ValueId> {
    const ValueId q = transposed(graph, graph.feed(noise({2, 7, 3, 4}, 1)), {0, 2, 1, 3});
    const ValueId k = transposed(graph, graph.feed(noise({2, 9, 3, 4}, 2)), {0, 2, 3, 1});
    const ValueId v = transposed(graph, graph.feed(noise({2, 9, 3, 6}, 3)), {0, 2, 1, 3});
    const ValueId scores = graph.add(ops::Div, {graph.add(ops::MatMul, {q, k}), number(graph, 0.5)});
    const ValueId weights =
        graph.add(ops::Softmax, {graph.add(ops::Add, {graph.feed(noise({2, 1, 1, 9}, 4)), scores})});
    return {transposed(graph, graph.add(ops::MatMul, {weights, v}), {0, 2, 1, 3})};
  };
  CHECK(fused(recipe) == "Attention ");
  CHECK(fused(recipe, true) == "Attention ");
}

TEST_CASE("heads that are part of the batch, and factors on either operand, are recognised") {
  CHECK(fused([](FedGraph& graph) -> std::vector<ValueId> {
          const ValueId q = graph.add(ops::Mul, {number(graph, 3), graph.feed(noise({6, 5, 4}, 1))});
          const ValueId k = transposed(graph, graph.feed(noise({6, 7, 4}, 2)), {0, 2, 1});
          const ValueId products = graph.add(ops::MatMul, {q, graph.add(ops::Div, {k, graph.feed(f32({}, {2}))})});
          const ValueId weights =
              graph.add(ops::Softmax, {graph.add(ops::Add, {products, graph.feed(noise({6, 5, 7}, 4))})});
          return {graph.add(ops::MatMul, {weights, graph.feed(noise({6, 4, 7}, 3))}, {{attr::transpose_b, 1}})};
        }) == "Reciprocal Mul Transpose Unsqueeze Attention ");
}

TEST_CASE("a fill, a further mask and a guard against NaN are recognised") {
  CHECK(fused(attention_with([](FedGraph& graph, ValueId products) {
          const ValueId filled = graph.add(ops::Where, {lower_triangle(graph), products, number(graph, -3e38)});
          const ValueId mask = graph.feed(f32({5, 1}, {0, 0, -INFINITY, 0, 1}));
          const ValueId weights = graph.add(ops::Softmax, {graph.add(ops::Add, {filled, mask})});
          return graph.add(ops::Where, {graph.add(ops::IsNaN, {weights}), number(graph, 0), weights});
        })) == "Where Add Attention ");
}

TEST_CASE("what only looks like attention is left alone") {
  const auto is_fused = [](const std::function<ValueId(FedGraph&, ValueId)>& between) {
    return fused(attention_with(between)).find("Attention") != std::string::npos;
  };
  CHECK(is_fused([](FedGraph& graph, ValueId x) { return graph.add(ops::Softmax, {x}); }));
  CHECK(!is_fused([](FedGraph& graph, ValueId x) { return graph.add(ops::Softmax, {x}, {{attr::line_axis, 2}}); }));
  CHECK(!is_fused([](FedGraph& graph, ValueId x) {
    return graph.add(ops::Softmax, {graph.add(ops::Div, {number(graph, 0.01), x})});
  }));
  CHECK(!is_fused([](FedGraph& graph, ValueId x) { return graph.add(ops::Softmax, {graph.add(ops::Add, {x, x})}); }));
  CHECK(!is_fused([](FedGraph& graph, ValueId x) {
    return graph.add(ops::Softmax, {graph.add(ops::Where, {lower_triangle(graph), x, number(graph, -2)})});
  }));
  CHECK(!is_fused([](FedGraph& graph, ValueId x) {
    const ValueId masked = graph.add(ops::Add, {x, graph.feed(noise({5}, 5))});
    return graph.add(ops::Softmax, {graph.add(ops::Mul, {masked, number(graph, 2)})});
  }));
}

/// Expands `x` by 3 along a new axis, as PyTorch exports it, and merges that axis into the heads.
ValueId repeated(FedGraph& graph, ValueId x, int64_t new_axis) {
  const auto dim = [&](int64_t axis) {
    return graph.add(ops::Gather, {graph.add(ops::Shape, {x}), graph.ints({axis})});
  };
  std::vector<ValueId> dims{dim(0), dim(1), dim(2), dim(3)};
  dims.insert(dims.begin() + new_axis, graph.ints({3}));
  const ValueId sizes = graph.add(ops::Concat, dims, {});
  const ValueId kept = graph.add(ops::Equal, {sizes, graph.ints({-1, -1, -1, -1, -1})});
  const ValueId expanded = graph.add(ops::Expand, {graph.add(ops::Unsqueeze, {x, graph.ints({new_axis})}),
                                                   graph.add(ops::Where, {kept, graph.ints({1, 1, 1, 1, 1}), sizes})});
  const ValueId heads = graph.add(ops::Mul, {dim(1), graph.ints({3})});
  return graph.add(ops::Reshape, {expanded, graph.add(ops::Concat, {dim(0), heads, dim(2), dim(3)})});
}

TEST_CASE("shared key heads are read in place, but not heads that are tiled") {
  const auto with_new_axis = [](int64_t axis) {
    return [axis](FedGraph& graph) -> std::vector<ValueId> {
      const ValueId q = graph.feed(noise({2, 6, 1, 4}, 1));
      const ValueId k = repeated(graph, graph.feed(noise({2, 2, 5, 4}, 2)), axis);
      const ValueId v = repeated(graph, graph.feed(noise({2, 2, 5, 4}, 3)), axis);
      const ValueId weights =
          graph.add(ops::Softmax, {graph.add(ops::MatMul, {q, transposed(graph, k, {0, 1, 3, 2})})});
      return {graph.add(ops::MatMul, {weights, v})};
    };
  };
  for (const bool is_static : {false, true}) {
    CHECK(fused(with_new_axis(2), is_static) == "Attention ");
    CHECK(fused(with_new_axis(1), is_static).ends_with("Reshape Attention "));
  }
}

TEST_CASE("the shape of repeated heads is known without making them") {
  CHECK(fused([](FedGraph& graph) -> std::vector<ValueId> {
          const ValueId x = graph.add(ops::Softmax, {graph.feed(noise({2, 2, 5, 4}, 1))});
          return {graph.add(ops::Shape, {repeated(graph, x, 2)})};
        }) == "Softmax Shape Mul ");
}

TEST_CASE("a growing cache is not transposed to suit the token that is added to it") {
  const Comparison comparison = compare_backends([](FedGraph& graph) -> std::vector<ValueId> {
    const ValueId fresh = transposed(graph, graph.feed(noise({1, 2, 3, 4}, 1)), {0, 2, 1, 3});
    return {graph.add(ops::Concat, {graph.feed(noise({1, 3, 9, 4}, 2)), fresh}, {{attr::axis, 2}})};
  });
  CHECK(comparison.difference == 0);
  CHECK(comparison.kernels == "transpose concat ");
}

}  // namespace
}  // namespace lanewise::op_test

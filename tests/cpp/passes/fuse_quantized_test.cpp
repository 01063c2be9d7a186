#include "passes/quantized/fuse_quantized.h"

#include <doctest/doctest.h>

#include <cmath>

#include "ops/quantized/ops.h"
#include "passes/quantized_graph.h"
#include "quant/dynamic_range.h"

namespace lanewise::testing {
namespace {

using enum ElementType;

/// Fuses the graph, checks that its outputs stay within `steps` (floats: within rounding), and lists its operators.
std::string fuse(QuantizedGraph& g, const std::vector<ValueId>& outputs, int steps) {
  g.graph().outputs = outputs;
  const std::vector<Tensor> before = g.run();
  fuse_quantized(g.graph());
  const std::vector<Tensor> after = g.run();
  for (size_t output = 0; output < before.size(); ++output) {
    REQUIRE(after[output].type == before[output].type);
    REQUIRE(after[output].shape == before[output].shape);
    double largest = 0;
    double total = 0;
    for (size_t i = 0; i < before[output].count(); ++i) {
      const double error = std::abs(before[output].real_at(i) - after[output].real_at(i));
      largest = std::max(largest, error);
      total += error;
    }
    CHECK(largest <= (is_float(before[output].type) ? 1e-4 : steps));
    // Only near ties may differ; a bias of one step would not pass.
    CHECK(total <= 1 + static_cast<double>(before[output].count()) / 20);
  }
  return g.operators();
}

ValueId transpose(Builder& g, ValueId x, const Shape& order) {
  return g.add(ops::Transpose, {x}, {{attr::perm, order}});
}

/// As the ONNX importer spells it.
ValueId convolve(QuantizedGraph& g, OpRef op, ValueId x, ValueId w, ValueId bias) {
  const ValueId y = g.add(op, {transpose(g, x, {0, 2, 3, 1}), transpose(g, w, {0, 2, 3, 1}), bias},
                          {{attr::pads, Shape{1, 0, 1, 1}}});
  return transpose(g, y, {0, 3, 1, 2});
}

/// A random operator that keeps four axes and only moves, picks or pads.
ValueId random_move(QuantizedGraph& g, ValueId x, bool may_pick) {
  const Shape shape = *g[x].shape;
  switch (g.pick(may_pick ? 8 : 6)) {
    case 0:
      return transpose(g, x, {0, 3, 1, 2});
    case 1:
      return g.add(ops::Reshape, {x, g.ints({shape[0], shape[2], shape[1], -1})});
    case 2:
      return g.add(ops::Pad, {x, g.ints({0, 1, 0, 0, 0, 0, 1, 1})},
                   {{attr::pad_mode, g.pick(2) == 0 ? PadMode::kConstant : PadMode::kEdge}});
    case 3:
      return g.add(ops::MaxPool, {x}, {{attr::kernel, Shape{2, 2}}, {attr::pads, Shape{1, 0, 0, 1}}});
    case 4:
      return g.add(ops::Resize, {x, kNoValue, kNoValue, g.ints({shape[0], shape[1] + 2, shape[2], shape[3]})});
    case 5:
      return x;
    case 6:
      return g.add(ops::Gather, {x, g.ints({1, 0, 1})}, {{attr::axis, 2}});
    default:
      return g.add(ops::Slice, {x, g.ints({-1}), g.ints({INT64_MIN}), g.ints({3}), g.ints({-1})});
  }
}

ValueId random_arithmetic(QuantizedGraph& g, ValueId x) {
  const Shape shape = *g[x].shape;
  const auto bias = [&] { return g.pick(3) == 0 ? kNoValue : g.constant(g.noise(kFloat32, {3})); };
  switch (g.pick(10)) {
    case 0:
      return convolve(g, ops::Conv, x, g.weights({3, shape[1], 2, 2}, g.pick(2) - 1), bias());
    case 1:
      return convolve(g, ops::ConvTranspose, x, g.weights({3, shape[1], 2, 3}, g.pick(2) - 1), bias());
    case 2:
      return g.add(ops::Add,
                   {g.constant(g.noise(kFloat32, {3})), g.add(ops::MatMul, {x, g.weights({shape[3], 3}, 1)})});
    case 3:
      return g.add(ops::MatMul, {x, g.activation({3, shape[3]}), bias()}, {{attr::transpose_b, true}});
    case 4:
      return g.add(g.pick(2) == 0 ? ops::Add : ops::Sub, {x, g.activation({shape[2], 1})});
    case 5:
      return g.add(ops::Mul, {g.weights({shape[3]}, -1), x});
    case 6:
      return g.add(
          ops::AveragePool, {x},
          {{attr::kernel, Shape{2, 2}}, {attr::pads, Shape{1, 1, 0, 0}}, {attr::count_include_pad, g.pick(2)}});
    case 7:
      return g.add(g.pick(2) == 0 ? ops::ReduceMean : ops::ReduceSum, {x, g.ints({-1})});
    case 8:
      return g.add(ops::Concat, {x, g.activation(shape)}, {{attr::axis, 1 + g.pick(3)}});
    default:
      return g.pick(2) == 0 ? g.add(ops::Softmax, {x}, {{attr::line_axis, 2}})
                            : g.add(ops::Mul, {x, g.add(ops::Sigmoid, {x})});
  }
}

ValueId maybe_clip(QuantizedGraph& g, ValueId x) {
  return g.pick(2) == 0 ? x
                        : g.add(ops::Clip, {x}, {{attr::min, g.between(-2, 0.5F)}, {attr::max, g.between(0.6F, 3)}});
}

/// MatMulInteger or ConvInteger on a dynamically quantized input, cast to floats, and the input's scale.
std::pair<ValueId, ValueId> dynamic_sums(QuantizedGraph& g, OpRef op, const Shape& x, const Shape& w,
                                         ValueId bias = kNoValue) {
  const ValueId input[] = {g.feed(g.noise(kFloat32, x))};
  const std::vector<ValueId> stored =
      g.add_with_outputs(ops::DynamicQuantize, input, 3, {{attr::rule, DynamicRule::kUnsigned}});
  ValueId sums = g.add(op, {stored[0], g.constant(g.noise(kInt8, w)), kNoValue, kNoValue, stored[2]},
                       {{attr::weights, per_tensor(1, 3)}, {attr::to, kInt32}});
  if (op == ops::QuantizedConv) sums = transpose(g, sums, {0, 2, 1});
  if (bias != kNoValue) sums = g.add(ops::Add, {sums, bias});
  return {g.add(ops::Cast, {sums}, {{attr::to, kFloat32}}), stored[1]};
}

ValueId small_scales(QuantizedGraph& g, const Shape& shape) {
  return g.add(ops::Abs, {g.add(ops::Mul, {g.constant(g.noise(kFloat32, shape)), g.scalar(kFloat32, 0.01)})});
}

}  // namespace

TEST_CASE("a random group between Dequantize and Quantize keeps its result and leaves no floats") {
  for (unsigned seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    QuantizedGraph g(seed);
    ValueId x = g.activation({1 + g.pick(2), 2 + g.pick(3), 2 + g.pick(3), 2 + g.pick(3)});
    for (int moves = g.pick(3); moves > 0; --moves) x = random_move(g, x, true);
    x = maybe_clip(g, random_arithmetic(g, x));
    for (int moves = g.pick(3); moves > 0; --moves) x = maybe_clip(g, random_move(g, x, false));
    const std::string operators = fuse(g, {g.quantize(x, 4)}, 1);
    CAPTURE(operators);
    for (const Node& node : g.graph().nodes) CHECK(g[node.outputs[0]].type != kFloat32);
  }
}

TEST_CASE("random graphs with float results and shared values keep their results") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    QuantizedGraph g(seed);
    const ValueId x = random_move(g, g.activation({1, 3, 4, 3}), true);
    const ValueId shared = random_arithmetic(g, x);
    const ValueId clipped = maybe_clip(g, shared);
    const std::string operators = fuse(g, {x, shared, g.quantize(clipped, 4), random_move(g, clipped, false)}, 1);
    CHECK(operators.find("DequantizeWeights") == std::string::npos);
  }
}

TEST_CASE("a round trip through floats in one quantization vanishes") {
  QuantizedGraph g(1);
  const QuantizationPtr scaling = g.scaling(kInt8, 2);
  const ValueId real = g.add(ops::Dequantize, {g.feed(g.noise(kInt8, {4, 6}))}, {{attr::input, scaling}});
  const ValueId joined = g.add(ops::Concat, {real, real}, {{attr::axis, 0}});
  const ValueId stored =
      g.add(ops::Quantize, {transpose(g, joined, {1, 0})}, {{attr::to, kInt8}, {attr::output, scaling}});
  CHECK(fuse(g, {stored, g.add(ops::ArgMax, {real})}, 0) == "Concat Transpose ArgMax");
}

TEST_CASE("under TFLite's rounding, only what is exact is fused") {
  QuantizedGraph g(2);
  const auto quantize = [&](ValueId real) {
    return g.add(ops::Quantize, {real},
                 {{attr::to, kInt8}, {attr::output, g.scaling(kInt8, 3)}, {attr::rounding, Rounding::kFixedPoint}});
  };
  SUBCASE("a function of one tensor") {
    CHECK(fuse(g, {quantize(g.add(ops::Sqrt, {g.activation({300})}))}, 0) == "Lookup");
  }
  SUBCASE("a sum") {
    const ValueId sum = g.add(ops::Add, {g.activation({300}), g.activation({300})});
    CHECK(fuse(g, {quantize(sum)}, 0) == "Dequantize Dequantize Add Quantize");
  }
}

TEST_CASE("groups that depend on one tensor alone become one table") {
  QuantizedGraph g(3);
  const ValueId x = g.activation({300});
  const ValueId gate = g.quantize(g.add(ops::Sigmoid, {x}), 1);
  const ValueId real_gate = g.add(ops::Dequantize, {gate}, {{attr::input, g.producer(gate)->attributes[attr::output]}});
  CHECK(fuse(g, {g.quantize(g.add(ops::Mul, {x, real_gate}), 2)}, 1) == "Lookup");
}

TEST_CASE("a scalar that adds axes is not folded into a table") {
  QuantizedGraph g(4);
  const ValueId y = g.add(ops::Div, {g.activation({9}), g.constant(Tensor::filled(kFloat32, {1, 1}, 3))});
  CHECK(fuse(g, {g.quantize(y, 1)}, 0) == "Dequantize Div Quantize");
}

TEST_CASE("a dynamically quantized product takes in its scales, bias and clamp") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    QuantizedGraph g(seed);
    const bool is_conv = seed % 2 == 0;
    const Shape channels = is_conv ? Shape{5, 1} : Shape{5};
    const auto [sums, run_scale] = is_conv ? dynamic_sums(g, ops::QuantizedConv, {2, 6, 4}, {5, 2, 4})
                                           : dynamic_sums(g, ops::QuantizedMatMul, {2, 5, 9}, {9, 5});
    const ValueId scales = g.add(ops::Mul, {run_scale, small_scales(g, g.pick(2) == 0 ? channels : Shape{})});
    const ValueId y = g.add(ops::Add, {g.add(ops::Mul, {scales, sums}), g.constant(g.noise(kFloat32, channels))});
    CHECK(fuse(g, {maybe_clip(g, y)}, 0) ==
          (is_conv ? "DynamicQuantize QuantizedConv Transpose" : "DynamicQuantize QuantizedMatMul"));
  }
}

TEST_CASE("an int32 bias goes into its product, also from the run, but only along the channels") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    QuantizedGraph g(seed);
    const bool is_by_channel = seed % 3 != 0;
    const Tensor numbers = Tensor::allocate(kInt32, is_by_channel ? Shape{1, 5, 1} : Shape{5});
    for (size_t i = 0; i < numbers.count(); ++i) numbers.set_int(i, g.pick(20'000) - 10'000);
    const ValueId bias = seed % 2 == 0 ? g.feed(numbers) : g.constant(numbers);
    const auto [sums, run_scale] = dynamic_sums(g, ops::QuantizedConv, {2, 6, 4}, {5, 2, 4}, bias);
    const ValueId y = g.add(ops::Mul, {sums, g.add(ops::Mul, {run_scale, small_scales(g, {})})});
    const std::string operators = fuse(g, {y}, 0);
    CHECK((operators == "DynamicQuantize QuantizedConv Transpose") == is_by_channel);
  }
}

TEST_CASE("a float bias after an int32 one stays outside, and a quantized result keeps both") {
  QuantizedGraph g(3);
  const Tensor numbers = Tensor::filled(kInt32, {5}, 7000);
  const ValueId sums =
      g.add(ops::QuantizedMatMul, {g.feed(g.noise(kUint8, {4, 9})), g.constant(g.noise(kInt8, {9, 5}))},
            {{attr::weights, per_tensor(1, 0)}, {attr::to, kInt32}});
  const ValueId reals = g.add(ops::Cast, {g.add(ops::Add, {g.constant(numbers), sums})}, {{attr::to, kFloat32}});
  const ValueId scaled = g.add(ops::Mul, {reals, g.scalar(kFloat32, 2e-5)});
  SUBCASE("a float bias") {
    CHECK(fuse(g, {g.add(ops::Add, {scaled, g.constant(g.noise(kFloat32, {5}))})}, 0) == "QuantizedMatMul Add");
  }
  SUBCASE("a quantized result") { CHECK(fuse(g, {g.quantize(scaled, 2)}, 1) == "QuantizedMatMul"); }
}

TEST_CASE("scales and biases along another axis than the channels stay outside a product") {
  QuantizedGraph g(5);
  const ValueId sums = dynamic_sums(g, ops::QuantizedConv, {2, 6, 4}, {5, 2, 4}).first;
  const ValueId scaled = g.add(ops::Mul, {sums, g.scalar(kFloat32, 1e-5)});
  SUBCASE("a scale") {
    CHECK(fuse(g, {g.add(ops::Mul, {scaled, small_scales(g, {5})})}, 0) ==
          "DynamicQuantize QuantizedConv Transpose Mul");
  }
  SUBCASE("a bias") {
    CHECK(fuse(g, {g.add(ops::Add, {scaled, small_scales(g, {5})})}, 0) ==
          "DynamicQuantize QuantizedConv Transpose Add");
  }
}

TEST_CASE("layers that quantize one tensor by one rule share the work") {
  QuantizedGraph g(10);
  const ValueId x[] = {g.feed(g.noise(kFloat32, {3, 8}))};
  const auto layer = [&](DynamicRule rule, int axis) {
    const std::vector<ValueId> stored =
        g.add_with_outputs(ops::DynamicQuantize, x, 3, {{attr::rule, rule}, {attr::axis, axis}});
    return g.add(ops::QuantizedMatMul, {stored[0], g.constant(g.noise(kInt8, {8, 2})), kNoValue, stored[1], stored[2]},
                 {{attr::weights, per_tensor(0.01F, 0)}, {attr::to, kFloat32}});
  };
  using enum DynamicRule;
  CHECK(fuse(g, {layer(kSymmetric, -1), layer(kSymmetric, -1), layer(kAsymmetric, -1), layer(kSymmetric, 0)}, 0) ==
        "DynamicQuantize QuantizedMatMul QuantizedMatMul DynamicQuantize QuantizedMatMul DynamicQuantize "
        "QuantizedMatMul");
}

TEST_CASE("weights with scales along the summed axis are multiplied as floats") {
  QuantizedGraph g(6);
  const ValueId y = g.add(ops::MatMul, {g.activation({3, 4}), g.weights({4, 4}, 0)});
  CHECK(fuse(g, {g.quantize(y, 3)}, 0) == "Dequantize MatMul Quantize");
}

TEST_CASE("sliced weights keep the scales of their own channels") {
  for (int64_t axis = 0; axis < 2; ++axis) {
    QuantizedGraph g(9);
    const ValueId part =
        g.add(ops::Slice, {g.weights({6, 6}, 1), g.ints({4}), g.ints({0}), g.ints({axis}), g.ints({-2})});
    CHECK(fuse(g, {g.add(ops::MatMul, {g.activation({3, axis == 0 ? 2 : 6}), part})}, 0) == "QuantizedMatMul");
  }
}

TEST_CASE("an embedding table stays in bytes") {
  for (int axis = -1; axis < 2; ++axis) {
    QuantizedGraph g(7);
    const int64_t rows[] = {3, -1, 0};
    fuse(g, {g.add(ops::Gather, {g.weights({40, 30}, axis), g.feed(Tensor::from_ints(rows))})}, 0);
    for (const Value& value : g.graph().values) CHECK((!value.constant || value.constant->bytes() <= int64_t{40} * 30));
  }
}

TEST_CASE("a Quantize passes only the end of a very long chain") {
  QuantizedGraph g(8);
  ValueId x = g.add(ops::Neg, {g.feed(g.noise(kFloat32, {2, 2}))});
  for (int i = 0; i < 2000; ++i) x = transpose(g, x, {1, 0});
  fuse(g, {g.quantize(x, 1)}, 0);
  CHECK(g.graph().nodes.size() == 2002);
}

}  // namespace lanewise::testing

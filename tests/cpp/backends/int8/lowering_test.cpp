#include <doctest/doctest.h>

#include "backends/int8/byte_graph.h"
#include "ops/quantized/ops.h"
#include "ops/window.h"

namespace lanewise::testing {
namespace {

using enum ElementType;

const std::string kGemm = "gemm_i8_dot16_4x8";
const std::string kDepthwise = "depthwise_i8_dot16_3x3";
/// Layers that each round within a step are compared exactly in the exact mode only.
constexpr int kAnySteps = 255;

ValueId convolve(ByteGraph& graph, ValueId x, const Shape& weights, const Attributes& attributes, ElementType to) {
  const ValueId w = graph.constant(graph.noise(kInt8, weights));
  return graph.product(ops::QuantizedConv, x, w, weights[0], weights.count(1, 4), attributes, to);
}

ValueId sum(ByteGraph& graph, ValueId a, ValueId b, ElementType to) {
  Attributes attributes{{attr::input, graph.scaling(graph[a].type, 0.02F)},
                        {attr::input2, graph.scaling(graph[b].type, 0.01F)}};
  graph.set_result(attributes, to, 0.03F);
  const ValueId inputs[] = {a, b};
  return graph.add(ops::QuantizedAdd, inputs, attributes);
}

ValueId look_up(ByteGraph& graph, ValueId x, ElementType to) {
  return graph.add(ops::Lookup, {x}, {{attr::table, graph.noise(to, {256})}});
}

TEST_CASE("a residual add and a lookup run inside the product before them") {
  for (unsigned seed = 0; seed < 48; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    const int64_t channels = seed % 8 == 0 ? 200 : graph.pick(8, 30);
    const bool is_depthwise = seed % 3 == 0;
    const ValueId x = graph.feed(graph.byte_type(), {2, 5, 7, channels});
    ValueId y = is_depthwise
                    ? convolve(graph, x, {channels, 3, 3, 1},
                               {{attr::groups, channels}, {attr::padding, Padding::kSameUpper}}, graph.byte_type())
                    : convolve(graph, x, {channels, 1, 1, channels}, {}, graph.byte_type());
    if (graph.pick(0, 3) > 0)
      y = graph.flip() ? sum(graph, x, y, graph.byte_type()) : sum(graph, y, x, graph.byte_type());
    if (graph.flip()) y = look_up(graph, y, graph.byte_type());
    graph.check(y, kAnySteps);
    CHECK(graph.kernels() == (is_depthwise ? kDepthwise : kGemm));
  }
}

TEST_CASE("a product with a second user, or a broadcast residual, is not fused") {
  ByteGraph graph(1);
  const ValueId x = graph.feed(kUint8, {1, 4, 4, 8});
  const ValueId shared = convolve(graph, x, {8, 1, 1, 8}, {}, kUint8);
  const ValueId table = look_up(graph, shared, kUint8);
  const ValueId other = convolve(graph, x, {8, 1, 1, 8}, {}, kUint8);
  graph.check({shared, table, sum(graph, other, graph.feed(kUint8, {8}), kUint8)});
  CHECK(graph.kernels() == kGemm + " lookup_i8 " + kGemm + " add_i8");
}

TEST_CASE("padding with the zero point joins the convolution after it, and any other stays") {
  for (const int fill : {-7, 5}) {
    ByteGraph graph(1);
    const ValueId x = convolve(graph, graph.feed(kUint8, {1, 6, 6, 4}), {8, 1, 1, 4}, {}, kInt8);
    const ValueId padded =
        graph.add(ops::Pad, {x, graph.ints({2, 1, 1, 0}), graph.scalar(kInt8, fill), graph.ints({2, 1})});
    const Attributes attributes{
        {attr::groups, 8}, {attr::pads, Shape{1, 0, 0, 1}}, {attr::input, graph.affine(0.02F, -7)}};
    graph.check(convolve(graph, padded, {8, 3, 3, 1}, attributes, kUint8));
    CHECK(graph.kernels() == kGemm + (fill == -7 ? " " : " Pad ") + kDepthwise);
  }
}

TEST_CASE("int8 activations stay unsigned through the operators that only move them") {
  for (unsigned seed = 1; seed < 6; seed += 2) {
    ByteGraph graph(seed);
    const ValueId x = convolve(graph, graph.feed(kInt8, {1, 6, 6, 4}), {8, 1, 1, 4}, {}, kInt8);
    const ValueId pooled =
        graph.add(ops::MaxPool, {x}, {{attr::kernel, Shape{3, 3}}, {attr::padding, Padding::kSameUpper}});
    const ValueId joined = graph.add(
        ops::Concat, {pooled, graph.add(ops::Transpose, {x}, {{attr::perm, Shape{0, 2, 1, 3}}})}, {{attr::axis, 3}});
    const ValueId padded = graph.add(ops::Pad, {joined, graph.ints({0, 0, 0, 1, 0, 0, 0, 0})});
    const ValueId y = graph.add(ops::Reshape, {padded, graph.ints({36, 17})});
    const ValueId reals = graph.add(ops::Dequantize, {y}, {{attr::input, graph.scaling(kInt8, 1)}});
    graph.check({reals, graph.add(ops::ArgMax, {y}, {{attr::axis, 1}})});
    CHECK(graph.kernels() == kGemm + " max_pool_i8 Transpose Concat Pad Reshape dequantize_i8 argmax_i8");
  }
}

TEST_CASE("a chain of functions of one byte is one lookup, or none when they cancel") {
  ByteGraph graph(0);
  const ValueId x = graph.feed(kUint8, {70});
  const auto retype = [&](ValueId value, int32_t from, ElementType type, int32_t to) {
    return graph.add(
        ops::Requantize, {value},
        {{attr::input, graph.affine(0.5F, from)}, {attr::output, graph.affine(0.5F, to)}, {attr::to, type}});
  };
  const ValueId back = retype(retype(x, 127, kInt8, -1), -1, kUint8, 127);
  const ValueId shifted = sum(graph, graph.scalar(kInt8, 9), look_up(graph, back, kInt8), kUint8);
  graph.check({back, shifted}, 0);
  CHECK(graph.kernels() == "lookup_i8");
}

TEST_CASE("an operator that rounds stored values is given true int8") {
  ByteGraph graph(0);
  const ValueId x = look_up(graph, graph.feed(kUint8, {1, 4, 4, 9}), kInt8);
  Attributes attributes{{attr::kernel, Shape{2, 2}}, {attr::input, graph.affine(1, 0)}};
  graph.set_result(attributes, kInt8, 1);
  graph.check(graph.add(ops::QuantizedAveragePool, std::span(&x, 1), attributes), 0);
  CHECK(graph.kernels() == "lookup_i8 average_pool_i8");
}

}  // namespace
}  // namespace lanewise::testing

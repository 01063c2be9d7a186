#include <doctest/doctest.h>

#include "backends/int8/byte_graph.h"
#include "ops/quantized/ops.h"

namespace lanewise::testing {
namespace {

using enum ElementType;

TEST_CASE("int8 pools match the reference") {
  for (unsigned seed = 0; seed < 160; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    const int axes = seed % 5 == 0 ? 1 : 2;
    const int size = graph.pick(1, 4);
    const int dilation = graph.pick(1, 2);
    Shape shape{graph.pick(1, 2), graph.pick(1, 80)};
    for (int axis = 0; axis < axes; ++axis) shape.insert(1, (size - 1) * dilation + graph.pick(1, 8));
    const ValueId x = graph.feed(graph.byte_type(), shape);
    Attributes attributes{{attr::kernel, Shape::filled(axes, size)},
                          {attr::strides, Shape::filled(axes, graph.pick(1, 3))},
                          {attr::dilations, Shape::filled(axes, dilation)},
                          {attr::pads, Shape::filled(2 * axes, graph.pick(0, size - 1))},
                          {attr::ceil_mode, graph.flip()},
                          {attr::count_include_pad, graph.flip()}};
    const bool averages = seed % 4 < 2;
    if (averages) {
      attributes.set({attr::input, graph.scaling(graph[x].type, 0.1F)});
      graph.set_result(attributes, graph.rounding == Rounding::kFixedPoint ? graph[x].type : graph.byte_type(), 0.1F);
    }
    graph.check(graph.add(averages ? ops::QuantizedAveragePool : ops::MaxPool, std::span(&x, 1), attributes), 0);
    CHECK(graph.kernels() == (averages ? "average_pool_i8" : "max_pool_i8"));
  }
}

TEST_CASE("an int8 average over a whole large image matches the reference") {
  for (unsigned seed = 0; seed < 4; ++seed) {
    ByteGraph graph(seed);
    const int64_t size = seed < 2 ? 128 : 150;
    const ValueId x = graph.feed(kInt8, {1, size, size, 3});
    Attributes attributes{{attr::kernel, Shape{size, size}}, {attr::input, graph.affine(0.1F, 5)}};
    graph.set_result(attributes, kInt8, 0.01F);
    graph.check(graph.add(ops::QuantizedAveragePool, std::span(&x, 1), attributes), 0);
  }
}

TEST_CASE("int8 means and sums match the reference") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    const int first = graph.pick(0, 3);
    std::vector<int64_t> axes;
    for (int axis = graph.pick(first, 3); axis >= first; --axis) axes.push_back(graph.flip() ? axis : axis - 4);
    const Shape shape{graph.pick(1, 3), graph.pick(1, 7), graph.pick(1, 7), graph.pick(1, 150)};
    const ValueId inputs[] = {graph.feed(graph.byte_type(), shape), graph.ints(axes)};
    Attributes attributes{{attr::input, graph.scaling(graph[inputs[0]].type, 0.1F)}, {attr::keepdims, graph.flip()}};
    graph.set_result(attributes, graph.byte_type(), seed % 4 < 2 ? 0.1F : 2.0F);
    graph.check(graph.add(seed % 4 < 2 ? ops::QuantizedMean : ops::QuantizedSum, inputs, attributes), 0);
    CHECK(graph.kernels().starts_with("reduce_i8"));
  }
}

TEST_CASE("a mean over axes that are not neighbours is left to the reference") {
  ByteGraph graph(0);
  const ValueId inputs[] = {graph.feed(kUint8, {2, 3, 4, 5}), graph.ints({1, 3})};
  Attributes attributes{{attr::input, graph.affine(1, 0)}};
  graph.set_result(attributes, kUint8, 1);
  graph.check(graph.add(ops::QuantizedMean, inputs, attributes), 0);
  CHECK(graph.kernels() == "QuantizedMean");
}

TEST_CASE("ArgMax and ArgMin of bytes find the first extreme") {
  for (unsigned seed = 1; seed < 100; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    const Tensor values = graph.noise(graph.byte_type(), {9, seed});
    for (uint8_t& value : std::span(values.as<uint8_t>(), values.count())) value &= seed % 3 == 0 ? 0x81 : 0xFF;
    const ValueId x = graph.feed(values);
    graph.check({graph.add(ops::ArgMax, {x}, {{attr::axis, 1}}), graph.add(ops::ArgMin, {x}, {{attr::axis, -1}}),
                 graph.add(ops::ArgMax, {x}),
                 graph.add(ops::ArgMin, {graph.feed(graph.noise(kInt8, {3, 7, seed}))}, {{attr::axis, 1}})},
                0);
    CHECK(graph.kernels() == "argmax_i8 argmax_i8 argmax_i8 argmax_i8");
  }
}

TEST_CASE("int8 softmax matches the reference") {
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    const ElementType type = graph.byte_type();
    const ValueId x = graph.feed(type, seed < 2 ? Shape{3000, 2} : Shape{graph.pick(1, 9), graph.pick(1, 300)});
    graph.check(graph.add(ops::QuantizedSoftmax, {x},
                          {{attr::input, graph.scaling(type, graph.flip() ? 0.3F : 0.02F)},
                           {attr::beta, graph.between(0.5F, 2)},
                           {attr::output, graph.affine(1.0F / 256, type == kInt8 ? -128 : 0)},
                           {attr::to, type},
                           {attr::rounding, graph.rounding}}));
    CHECK(graph.kernels().starts_with("softmax_i8"));
  }
}

TEST_CASE("int8 bilinear resizing matches the reference") {
  constexpr ResizeMapping modes[] = {ResizeMapping::kHalfPixel, ResizeMapping::kAlignCorners,
                                     ResizeMapping::kAsymmetric};
  for (unsigned seed = 0; seed < 90; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(2 * seed);
    const Shape from{graph.pick(1, 2), graph.pick(1, 9), graph.pick(1, 9), graph.pick(1, 40)};
    const bool doubles = seed % 4 == 0;
    const Shape to{from[0], doubles ? 2 * from[1] : graph.pick(1, 25), doubles ? 2 * from[2] : graph.pick(1, 25),
                   from[3]};
    const ValueId x = graph.feed(graph.byte_type(), from);
    const ResizeMapping mode = modes[seed % 3];
    // Doubling gives many ties, and weights that floats hold exactly.
    graph.check(graph.add(ops::QuantizedResize, {x, kNoValue, kNoValue, graph.ints(to.span())},
                          {{attr::resize_filter, ResizeFilter::kLinear}, {attr::resize_mapping, mode}}),
                doubles && mode != ResizeMapping::kAlignCorners ? 0 : 1);
    CHECK(graph.kernels() == "resize_bilinear_i8");
  }
}

}  // namespace
}  // namespace lanewise::testing

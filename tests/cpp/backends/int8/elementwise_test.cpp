#include <doctest/doctest.h>

#include <cmath>

#include "backends/int8/byte_graph.h"
#include "ops/quantized/ops.h"
#include "quant/dynamic_range.h"

namespace lanewise::testing {
namespace {

using enum ElementType;

/// Multiples of a quarter, so that many are ties, with the floats on either side of a tie and the special values.
Tensor awkward_reals(ByteGraph& graph, int64_t count) {
  const Tensor reals = Tensor::allocate(kFloat32, {count});
  for (float& real : std::span(reals.as<float>(), reals.count())) {
    const float quarter = static_cast<float>(graph.pick(-600, 600)) / 4;
    const float choices[] = {
        quarter, std::nextafter(quarter, 0.0F), std::nextafter(quarter, 999.0F), quarter * 1e30F, quarter * INFINITY,
        NAN};
    real = choices[graph.pick(0, 3) > 0 ? graph.pick(0, 2) : graph.pick(3, 5)];
  }
  return reals;
}

TEST_CASE("int8 sums, differences and products match the reference under any broadcast") {
  const OpRef binaries[] = {ops::QuantizedAdd, ops::QuantizedSub, ops::QuantizedMul};
  for (unsigned seed = 0; seed < 120; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    Shape a{graph.pick(1, 3), graph.pick(1, 4), graph.pick(1, seed % 10 == 0 ? 300 : 5), graph.pick(1, 70)};
    Shape b = a;
    for (int axis = 0; axis < a.rank(); ++axis) {
      if (graph.pick(0, 2) == 0) (graph.flip() ? a : b)[axis] = 1;
    }
    const ValueId inputs[] = {graph.feed(graph.byte_type(), a),
                              graph.feed(graph.byte_type(), b.slice(graph.pick(0, 2), 4))};
    Attributes attributes{{attr::input, graph.scaling(graph[inputs[0]].type, 0.02F)},
                          {attr::input2, graph.scaling(graph[inputs[1]].type, graph.flip() ? 0.02F : 0.003F)}};
    graph.set_result(attributes, graph.byte_type(), graph.flip() ? 0.04F : 0.005F);
    graph.check(graph.add(binaries[seed % 3], inputs, attributes));
    CHECK(graph.kernels().starts_with(seed % 3 == 2 ? "multiply_i8" : "add_i8"));
  }
}

TEST_CASE("an int8 operand with a value for each of a few channels matches the reference") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    const int channels = graph.pick(2, 63);
    ValueId inputs[] = {graph.feed(kUint8, {2, graph.pick(32, 200), channels}), graph.feed(kInt8, {2, 1, channels})};
    if (graph.flip()) std::swap(inputs[0], inputs[1]);
    Attributes attributes{{attr::input, graph.affine(0.02F, 100)}, {attr::input2, graph.affine(0.01F, 3)}};
    graph.set_result(attributes, kUint8, 0.03F);
    graph.check(graph.add(ops::QuantizedSub, inputs, attributes));
  }
}

TEST_CASE("bytes that are cast to floats only to be quantized take one lookup") {
  for (const ElementType type : {kInt8, kUint8}) {
    ByteGraph graph(0);
    const ValueId reals = graph.add(ops::Cast, {graph.feed(type, {999})}, {{attr::to, kFloat32}});
    graph.check(graph.add(ops::Quantize, {reals}, {{attr::output, graph.affine(2, 9)}, {attr::to, kUint8}}), 0);
    CHECK(graph.kernels() == "lookup_i8");
  }
}

TEST_CASE("Quantize rounds ties, and saturates, as the reference does") {
  for (unsigned seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    const ElementType type = graph.byte_type();
    Attributes attributes;
    graph.set_result(attributes, type, 0.7F);
    if (seed % 4 < 2) attributes.set({attr::output, graph.affine(1, graph.pick(0, 100))});
    const ValueId x = graph.feed(awkward_reals(graph, seed == 0 ? 20'000 : graph.pick(1, 700)));
    graph.check(graph.add(ops::Quantize, std::span(&x, 1), attributes), 0);
    CHECK(graph.kernels().starts_with("quantize_i8"));
  }
}

TEST_CASE("Dequantize, Requantize and Lookup match the reference at every length") {
  for (unsigned seed = 1; seed < 40; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    const ValueId x = graph.feed(graph.byte_type(), {seed == 1 ? 40'000 : seed});
    Attributes attributes{{attr::input, graph.scaling(graph[x].type, 0.1F)}};
    const ValueId reals = graph.add(ops::Dequantize, std::span(&x, 1), attributes);
    graph.set_result(attributes, kUint8, 0.1F);
    graph.check({reals, graph.add(ops::Requantize, std::span(&x, 1), attributes),
                 graph.add(ops::Lookup, {x}, {{attr::table, graph.noise(kUint8, {256})}})},
                0);
    CHECK(graph.kernels() == "dequantize_i8 lookup_i8 lookup_i8");
  }
}

TEST_CASE("DynamicQuantize matches the reference under each rule") {
  for (unsigned seed = 0; seed < 48; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    const Tensor reals = graph.noise(kFloat32, {graph.pick(1, 5), seed < 3 ? 9000 : graph.pick(1, 70)});
    for (float& real : std::span(reals.as<float>(), reals.count())) {
      if (seed % 4 == 1) real = std::fabs(real);
      if (seed % 4 == 2) real = std::round(real * 254) / 2;
      if (seed % 16 == 3) real = 0;
    }
    if (seed % 5 == 0) reals.as<float>()[0] = NAN;
    const ValueId x = graph.feed(reals);
    graph.check(
        graph.add_with_outputs(ops::DynamicQuantize, std::span(&x, 1), 3,
                               {{attr::rule, static_cast<DynamicRule>(seed % 3)}, {attr::axis, graph.pick(0, 1)}}),
        0);
    CHECK(graph.kernels() == "dynamic_quantize_i8");
  }
}

}  // namespace
}  // namespace lanewise::testing

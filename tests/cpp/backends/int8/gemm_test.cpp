#include <doctest/doctest.h>

#include "backends/int8/byte_graph.h"
#include "ops/quantized/ops.h"
#include "ops/window.h"
#include "quant/dynamic_range.h"

namespace lanewise::testing {
namespace {

using enum ElementType;

ElementType any_result(ByteGraph& graph) {
  const int kind = graph.pick(0, 7);
  return kind == 0 ? kInt32 : kind == 1 ? kFloat32 : graph.byte_type();
}

ValueId convolve(ByteGraph& graph, const Shape& input, const Shape& weights, const Attributes& attributes,
                 ElementType to = kUint8, OpRef op = ops::QuantizedConv) {
  const ValueId x = graph.feed(graph.byte_type(), input);
  const ValueId w = graph.constant(graph.noise(graph.byte_type(), weights));
  return graph.product(op, x, w, weights[0], weights.count(1, weights.rank()), attributes, to);
}

/// Any strides, dilations and pads, for a window that fits.
struct RandomWindow {
  Shape input;
  Shape kernel;
  Attributes attributes;

  RandomWindow(ByteGraph& graph, const Shape& kernel_size, int most_outputs) : kernel(kernel_size) {
    Shape strides;
    Shape dilations;
    Shape pads = Shape::filled(2 * kernel.rank(), 0);
    const bool is_padded = graph.pick(0, 3) > 0;
    for (int axis = 0; axis < kernel.rank(); ++axis) {
      strides.push_back(graph.pick(0, 7) == 0 ? 3 : graph.pick(1, 2));
      dilations.push_back(graph.pick(0, 2) == 0 ? graph.pick(2, 4) : 1);
      const int reach = static_cast<int>((kernel[axis] - 1) * dilations[axis] + 1);
      if (is_padded) pads[axis] = graph.pick(0, reach);
      if (is_padded) pads[kernel.rank() + axis] = graph.pick(0, reach);
      input.push_back(std::max<int64_t>(reach - pads[axis] - pads[kernel.rank() + axis], 1) +
                      graph.pick(0, most_outputs));
    }
    attributes = {{attr::strides, strides}, {attr::dilations, dilations}, {attr::pads, pads}};
  }

  static Shape framed(int64_t first, Shape middle, int64_t last) {
    middle.insert(0, first);
    middle.push_back(last);
    return middle;
  }
};

bool uses(const ByteGraph& graph, const std::string& kernel, const CpuModel& model = {}) {
  return graph.kernels(model).find(kernel) != std::string::npos;
}

TEST_CASE("int8 convolutions of any geometry match the reference") {
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    const Shape kernel = seed % 5 == 0 ? Shape{graph.pick(1, 7)} : Shape{graph.pick(1, 4), graph.pick(1, 4)};
    RandomWindow window(graph, kernel, seed % 5 == 0 ? 300 : 9);
    const int groups = graph.pick(0, 2) == 0 ? graph.pick(2, 3) : 1;
    const int channels = graph.pick(groups == 1 ? 1 : 2, 19);
    window.attributes.set({attr::groups, groups});
    graph.check(convolve(graph, RandomWindow::framed(graph.pick(1, 2), window.input, groups * channels),
                         RandomWindow::framed(groups * graph.pick(1, 21), kernel, channels), window.attributes,
                         any_result(graph)));
    CHECK_FALSE(uses(graph, "Quantized"));
  }
}

TEST_CASE("int8 convolutions that span many blocks match the reference") {
  const struct {
    Shape input, weights;
    int64_t stride;
  } cases[] = {{{1, 45, 41, 3}, {17, 3, 3, 3}, 2},   {{1, 3, 530, 3}, {8, 3, 3, 3}, 1},
               {{1, 31, 29, 16}, {24, 1, 1, 16}, 1}, {{1, 5, 5, 700}, {410, 1, 1, 700}, 1},
               {{1, 19, 19, 40}, {9, 1, 1, 40}, 2},  {{2, 1, 1, 90}, {300, 1, 1, 90}, 1}};
  unsigned seed = 0;
  for (const auto& shapes : cases) {
    for (int repeat = 0; repeat < 2; ++repeat) {
      CAPTURE(seed);
      ByteGraph graph(seed++);
      graph.check(convolve(graph, shapes.input, shapes.weights,
                           {{attr::strides, Shape::filled(2, shapes.stride)}, {attr::padding, Padding::kSameUpper}}));
    }
  }
}

TEST_CASE("Winograd's 3x3 convolution gives the reference's sums") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    const int channels = seed % 10 == 1 ? 64 : 4 * graph.pick(2, 7);
    const Shape input = seed % 10 == 0 ? Shape{1, 8, 210, 8}
                                       : Shape{graph.pick(1, 2), graph.pick(14, 34), graph.pick(14, 34), channels};
    const Shape pads{graph.pick(0, 2), graph.pick(0, 2), graph.pick(0, 2), graph.pick(0, 2)};
    graph.check(
        convolve(graph, input, {graph.pick(13, 26), 3, 3, input.back()}, {{attr::pads, pads}}, any_result(graph)));
    CHECK(graph.kernels() == "winograd_i8_4x4");
  }
}

TEST_CASE("Winograd's algorithm is exact up to its limit on the weights, and not chosen past it") {
  for (const int64_t channels : {112, 116}) {
    for (const int activation : {0, 255, -1}) {
      ByteGraph graph(1);
      const Tensor x = Tensor::filled(kUint8, {1, 18, 18, channels}, std::max(activation, 0));
      // These stripes give the input transform its largest results.
      for (size_t i = 0; activation < 0 && i < x.count(); ++i) {
        x.as<uint8_t>()[i] = (i / channels % 18 / 2 + i / channels / 18 / 2) % 2 == 0 ? 0 : 255;
      }
      graph.check(graph.add(
          ops::QuantizedConv, {graph.feed(x), graph.constant(Tensor::filled(kInt8, {16, 3, 3, channels}, -128))},
          {{attr::input, graph.affine(1, 9)}, {attr::weights, graph.affine(1, 127)}, {attr::to, kInt32}}));
      CHECK(uses(graph, channels == 112 ? "winograd" : "gemm"));
    }
  }
}

TEST_CASE("int8 transposed convolutions match the reference") {
  for (unsigned seed = 0; seed < 80; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    const Shape kernel = seed % 5 == 0 ? Shape{graph.pick(1, 7)} : Shape{graph.pick(1, 4), graph.pick(1, 4)};
    RandomWindow window(graph, kernel, 3);
    for (int64_t& size : window.input) size += 8;
    if (seed % 7 == 0) window.attributes.set({attr::output_shape, Shape::filled(kernel.rank(), graph.pick(1, 40))});
    window.attributes.set({attr::pads, Shape::filled(2 * kernel.rank(), graph.pick(0, 3))});
    const int groups = graph.pick(1, 2);
    const int channels = graph.pick(1, 9);
    window.attributes.set({attr::groups, groups});
    graph.check(convolve(graph, RandomWindow::framed(graph.pick(1, 2), window.input, groups * channels),
                         RandomWindow::framed(groups * graph.pick(1, 10), kernel, channels), window.attributes,
                         any_result(graph), ops::QuantizedConvTranspose));
    CHECK(uses(graph, "conv_transpose_i8"));
  }
}

TEST_CASE("int8 depthwise convolutions of any geometry match the reference") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    const Shape kernels[] = {{3, 3}, {5, 5}, {3, 3}, {graph.pick(1, 7), graph.pick(1, 7)}, {graph.pick(1, 9)}};
    const Shape& kernel = kernels[seed % 5];
    RandomWindow window(graph, kernel, 9);
    const int channels = graph.pick(2, 35);
    const int copies = graph.pick(0, 3) == 0 ? graph.pick(2, 4) : 1;
    window.attributes.set({attr::groups, channels});
    graph.check(convolve(graph, RandomWindow::framed(graph.pick(1, 2), window.input, channels),
                         RandomWindow::framed(channels * copies, kernel, 1), window.attributes, any_result(graph)));
    CHECK(uses(graph, "depthwise_i8"));
  }
}

TEST_CASE("an int8 depthwise row in several pieces matches the reference") {
  for (unsigned seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    graph.check(convolve(graph, {1, 3, 190, 131}, {131, 3, 3, 1},
                         {{attr::groups, 131},
                          {attr::strides, Shape::filled(2, seed / 2 == 1 ? 2 : 1)},
                          {attr::dilations, Shape::filled(2, seed / 2 == 2 ? 2 : 1)},
                          {attr::padding, Padding::kSameUpper}}));
  }
}

TEST_CASE("depthwise channels whose weights need nine bits match the reference beside those that do not") {
  ByteGraph graph(1);
  const Tensor weights = graph.noise(kUint8, {44, 3, 3, 1});
  for (size_t i = 0; i < weights.count(); ++i) weights.as<uint8_t>()[i] %= 200;
  weights.as<uint8_t>()[9 * 9] = weights.as<uint8_t>()[38 * 9] = 255;
  Attributes attributes{{attr::groups, 44}, {attr::input, graph.affine(1, 7)}, {attr::weights, graph.affine(1, 100)}};
  graph.set_result(attributes, kUint8, 900);
  const ValueId inputs[] = {graph.feed(kUint8, {1, 6, 7, 44}), graph.constant(weights)};
  graph.check(graph.add(ops::QuantizedConv, inputs, attributes));
}

TEST_CASE("int8 matrix products match the reference, with a constant right side or not") {
  for (unsigned seed = 0; seed < 160; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    const int rows = seed % 3 == 0 ? 1 : graph.pick(2, 40);
    const int depth = graph.pick(1, 70);
    const int columns = graph.pick(1, seed % 8 == 0 ? 300 : 45);
    const bool transposed = graph.flip();
    Shape a{graph.pick(1, 2), graph.pick(0, 3) == 0 ? 3 : 1, rows, depth};
    Shape b = transposed ? Shape{columns, depth} : Shape{depth, columns};
    if (graph.pick(0, 3) == 0) b.insert(0, 3);
    if (graph.pick(0, 5) == 0) a = {depth};
    const ValueId x = graph.feed(graph.byte_type(), a);
    const Tensor weights = graph.noise(graph.byte_type(), b);
    graph.check(graph.product(ops::QuantizedMatMul, x, graph.flip() ? graph.constant(weights) : graph.feed(weights),
                              columns, depth, {{attr::transpose_b, transposed}}, any_result(graph)));
    CHECK(uses(graph, "gem"));
  }
}

TEST_CASE("weights near their zero point take the bounded dot product, with extra steps for the few that are not") {
  const CpuModel relaxed{.relaxed = true};
  const bool is_offered = cpu_info().can_run(relaxed) && cpu_info().has_bounded_dot;
  for (unsigned seed = 0; seed < 90; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    const bool is_matrix = seed % 3 == 0;
    const int groups = is_matrix ? 1 : graph.pick(1, 2);
    const int outputs = groups * graph.pick(8, seed % 9 == 0 ? 300 : 30);
    const int channels = graph.pick(12, 40) * (is_matrix ? 3 : 1);
    const Tensor weights = graph.noise(kUint8, is_matrix ? Shape{channels, outputs} : Shape{outputs, 2, 3, channels});
    const int zero_point = graph.pick(64, 191);
    for (size_t i = 0, count = weights.count(); i < count; ++i) {
      // The bound is a sum of 128, so 64 beside 64 is safe and beside 65 is not.
      const int near[] = {graph.pick(-64, 64), 64, -64};
      const int far[] = {0, 255, std::min(zero_point + 65, 255)};
      weights.set_int(i, graph.pick(0, 399) == 0 ? far[graph.pick(0, 2)] : zero_point + near[graph.pick(0, 2)]);
    }
    const Shape shape =
        is_matrix ? Shape{seed % 2 == 0 ? 1 : graph.pick(2, 40), channels} : Shape{1, 5, 6, groups * channels};
    const Tensor x = seed % 4 == 1 ? Tensor::filled(kUint8, shape, 255) : graph.noise(graph.byte_type(), shape);
    Attributes attributes{{attr::input, graph.scaling(x.type, 1)}, {attr::weights, graph.affine(1, zero_point)}};
    if (!is_matrix) {
      attributes.set({attr::groups, groups});
      attributes.set({attr::padding, Padding::kSameUpper});
    }
    graph.set_result(attributes, seed % 5 == 0 ? kUint8 : kInt32, 3000);
    const ValueId inputs[] = {graph.feed(x), graph.constant(weights)};
    graph.check(graph.add(is_matrix ? ops::QuantizedMatMul : ops::QuantizedConv, inputs, attributes));
    if (is_offered) CHECK(uses(graph, "bounded", relaxed));
  }
}

TEST_CASE("16-bit sums are exact where activations are small, and give way where they are not") {
  const CpuModel relaxed{.relaxed = true};
  for (unsigned seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    const bool is_matrix = seed % 2 == 0;
    const int groups = is_matrix ? 1 : graph.pick(1, 2);
    const int outputs = groups * graph.pick(32, seed % 6 == 0 ? 150 : 45);
    const int channels = seed == 0 ? 4096 : graph.pick(32, 100);
    const Tensor weights = graph.noise(kInt8, is_matrix ? Shape{channels, outputs} : Shape{outputs, 3, channels});
    const Tensor x = graph.noise(kUint8, {1, seed == 0 ? 10 : graph.pick(4, 37), groups * channels});
    const int zero_point = graph.pick(20, 235);
    for (size_t i = 0; i < weights.count(); ++i) weights.set_int(i, seed % 8 == 0 ? -64 : graph.pick(-64, 64));
    for (size_t i = 0; i < x.count(); ++i) {
      const size_t row = i / x.shape.back();
      x.set_int(i, row % 11 == 2 ? 255 : row % 11 == 3 ? 0 : zero_point + graph.pick(-20, 20));
    }
    Attributes attributes{{attr::input, graph.affine(1, zero_point)}, {attr::weights, graph.affine(1, 0)}};
    const Shape dilations{graph.pick(1, 2)};
    if (!is_matrix) {
      attributes.set({attr::groups, groups});
      attributes.set({attr::dilations, dilations});
      attributes.set({attr::padding, Padding::kSameUpper});
    }
    graph.set_result(attributes, seed == 0 ? kInt32 : any_result(graph), 300);
    const ValueId inputs[] = {graph.feed(x), graph.constant(weights)};
    graph.check(graph.add(is_matrix ? ops::QuantizedMatMul : ops::QuantizedConv, inputs, attributes));
    if (cpu_info().can_run(relaxed) && cpu_info().has_bounded_dot) CHECK(uses(graph, "bounded16", relaxed));
  }
}

TEST_CASE("neighbouring weights of -128 are exact against activations that are as low") {
  for (unsigned seed = 0; seed < 36; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    const int channels = 4 * graph.pick(2, 6);
    const int outputs = graph.pick(1, 20);
    const Shape shapes[] = {
        {channels, outputs}, {2, channels, outputs}, {outputs, 3, 3, channels}, {channels, 3, 3, 1}};
    const unsigned form = seed % 4;
    const Tensor weights = graph.noise(kInt8, shapes[form]);
    const int rarity = seed % 3 == 0 ? 1 : 6;
    for (size_t i = 0; i < weights.count(); ++i) {
      if (graph.pick(0, rarity) == 0) weights.set_int(i, -128);
    }
    const Tensor x = Tensor::filled(kUint8, {1, 2, graph.pick(1, 9), channels}, 0);
    Attributes attributes{{attr::input, graph.affine(1, 77)},
                          {attr::weights, graph.affine(1, seed % 5 == 0 ? 1 : 0)},
                          {attr::to, kInt32}};
    if (form >= 2) attributes.set({attr::padding, Padding::kSameUpper});
    if (form == 3) attributes.set({attr::groups, channels});
    const ValueId inputs[] = {graph.feed(x), form == 1 ? graph.feed(weights) : graph.constant(weights)};
    graph.check(graph.add(form < 2 ? ops::QuantizedMatMul : ops::QuantizedConv, inputs, attributes));
  }
}

TEST_CASE("products of dynamically quantized inputs match the reference") {
  for (unsigned seed = 0; seed < 90; ++seed) {
    CAPTURE(seed);
    ByteGraph graph(seed);
    const int channels = graph.pick(1, 30);
    const int form = static_cast<int>(seed % 3);
    const int outputs = form == 2 ? channels : graph.pick(1, 150);
    const Shape shapes[] = {{channels, outputs}, {outputs, 2, 3, channels}, {channels, 3, 3, 1}};
    const ValueId reals = graph.feed(kFloat32, {2, graph.pick(3, 9), graph.pick(3, 9), channels});
    const std::vector<ValueId> dynamic =
        graph.add_with_outputs(ops::DynamicQuantize, std::span(&reals, 1), 3,
                               {{attr::rule, static_cast<DynamicRule>(graph.pick(0, 2))},
                                {attr::axis, graph.flip() ? 0
                                             : form == 0  ? -1
                                                          : 1}});
    const ElementType type = graph.byte_type();
    Attributes attributes{{attr::weights, graph.scaling(type, 0.01F, graph.flip() ? outputs : 1)}};
    if (form != 0) attributes.set({attr::padding, Padding::kSameUpper});
    if (form == 2) attributes.set({attr::groups, channels});
    graph.set_result(attributes, kFloat32, 0.05F);
    const Tensor numbers = graph.noise(seed % 4 == 0 ? kFloat32 : kInt32, {outputs});
    const ValueId bias = seed % 2 == 0 ? graph.constant(numbers) : graph.feed(numbers);
    const ValueId inputs[] = {dynamic[0], graph.constant(graph.noise(type, shapes[form])), bias, dynamic[1],
                              dynamic[2]};
    graph.check(graph.add(form == 0 ? ops::QuantizedMatMul : ops::QuantizedConv, inputs, attributes));
    CHECK_FALSE(uses(graph, "Quantize"));
  }
}

TEST_CASE("sums of extreme bytes are exact at a depth of 4,096") {
  for (const int activation : {0, 255}) {
    for (const int weight : {-128, 127}) {
      for (const int64_t rows : {1, 7}) {
        ByteGraph graph(1);
        const ValueId x = graph.feed(Tensor::filled(kUint8, {rows, 4096}, activation));
        const ValueId w = graph.constant(Tensor::filled(kInt8, {4096, 9}, weight));
        graph.check(graph.add(ops::QuantizedMatMul, {x, w},
                              {{attr::input, graph.affine(1, 255 - activation)},
                               {attr::weights, graph.affine(1, 0)},
                               {attr::to, kInt32}}));
      }
      for (const Shape& weights : {Shape{16, 3, 3, 1}, Shape{16, 5, 5, 1}, Shape{16, 3, 3, 456}}) {
        ByteGraph graph(1);
        const int64_t groups = weights.back() == 1 ? 16 : 1;
        const ValueId x = graph.feed(Tensor::filled(kUint8, {1, 8, 8, groups * weights.back()}, activation));
        graph.check(graph.add(ops::QuantizedConv, {x, graph.constant(Tensor::filled(kInt8, weights, weight))},
                              {{attr::input, graph.affine(1, 255 - activation)},
                               {attr::weights, graph.affine(1, 0)},
                               {attr::groups, groups},
                               {attr::to, kInt32}}));
      }
    }
  }
}

TEST_CASE("results far outside the output's range saturate on the right side") {
  for (const float scale : {1e-3F, 1e-7F, 1e-38F}) {
    ByteGraph graph(1);
    const ValueId inputs[] = {graph.feed(kUint8, {13, 200}), graph.constant(graph.noise(kInt8, {200, 19}))};
    graph.check(graph.add(ops::QuantizedMatMul, inputs,
                          {{attr::input, graph.affine(1, 0)},
                           {attr::weights, graph.affine(100, 0)},
                           {attr::output, graph.affine(scale, 3)},
                           {attr::to, kInt8},
                           {attr::rounding, Rounding::kNearestEven}}));
  }
}

TEST_CASE("each CpuModel gets its own product kernels") {
  for (const CpuModel& model : runnable_int8_models()) {
    const auto kernel_of = [&](const Shape& input, const Shape& weights, const Attributes& attributes) {
      ByteGraph graph(0);
      graph.check(convolve(graph, input, weights, attributes));
      return graph.kernels(model);
    };
    const std::string dot = dot_name(model);
    const Shape twos{2, 2};
    CHECK(kernel_of({1, 4, 4, 8}, {8, 1, 1, 8}, {}).starts_with("gemm_i8_" + dot));
    CHECK(kernel_of({1, 9, 9, 3}, {8, 3, 3, 3}, {{attr::strides, twos}}).starts_with("gemm_i8_" + dot));
    CHECK(kernel_of({1, 1, 1, 8}, {8, 1, 1, 8}, {}) == "gemv_i8_" + dot);
    CHECK(kernel_of({1, 9, 9, 8}, {8, 3, 3, 1}, {{attr::groups, 8}}) == "depthwise_i8_" + dot + "_3x3");
    CHECK(kernel_of({1, 9, 9, 8}, {8, 3, 3, 1}, {{attr::groups, 8}, {attr::dilations, twos}}) ==
          "depthwise_i8_" + dot + "_3x3");
    CHECK(kernel_of({1, 9, 9, 4}, {8, 5, 5, 1}, {{attr::groups, 4}, {attr::strides, twos}}) ==
          "depthwise_i8_" + dot + "_5x5");
    CHECK(kernel_of({1, 9, 9, 8}, {8, 7, 7, 1}, {{attr::groups, 8}}) == "depthwise_i8_taps");
  }
}

}  // namespace
}  // namespace lanewise::testing

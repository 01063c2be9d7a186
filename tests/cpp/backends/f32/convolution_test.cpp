#include <doctest/doctest.h>

#include "backends/both_backends.h"
#include "ops/standard/ops.h"
#include "ops/window.h"

using namespace lanewise;
using namespace lanewise::op_test;

namespace {

struct Convolution {
  OpRef op = ops::Conv;
  Shape input;
  Shape weights;
  Attributes attributes;
  bool has_bias = true;
  bool has_computed_weights = false;
};

/// Follows the product with nothing, or with one of the things that are fused into it.
ValueId add_epilogue(FedGraph& graph, ValueId product, const Shape& shape, int seed) {
  Dice dice(seed);
  if (dice.one_in(3)) {
    product = graph.add(ops::Add, {graph.add(ops::Neg, {graph.feed(dice.reals(shape))}), product});
  }
  if (dice.one_in(2))
    product = graph.add(ops::Clip, {product}, {{attr::min, -0.5}, {attr::max, dice.one_in(2) ? 1.0 : INFINITY}});
  if (dice.one_in(4)) product = graph.add(ops::PRelu, {product, graph.weights(dice.reals({shape.back()}))});
  return dice.one_in(4) ? graph.add(ops::HardSwish, {product}) : product;
}

Comparison compare(const Convolution& convolution, Dice& dice, const SessionOptions& options) {
  const Tensor x = dice.reals(convolution.input);
  const Tensor w = dice.reals(convolution.weights);
  const Tensor bias = convolution.has_bias ? dice.reals({convolution.weights[0]}) : Tensor{};
  Graph shapes;
  Builder probe(shapes);
  const ValueId operands[] = {probe.input(x.type, x.shape), probe.constant(w)};
  const Shape output = probe[probe.add(convolution.op, operands, convolution.attributes)].shape.value_or(Shape{});
  const auto seed = static_cast<int>(dice.between(0, 1 << 20));
  return compare_backends(
      [&](FedGraph& graph) -> std::vector<ValueId> {
        const ValueId inputs[] = {graph.feed(x), convolution.has_computed_weights ? graph.feed(w) : graph.weights(w),
                                  graph.weights(bias)};
        return {add_epilogue(graph, graph.add(convolution.op, inputs, convolution.attributes), output, seed)};
      },
      dice.one_in(2), options);
}

Convolution random_window(Dice& dice, const Shape& kernel, int64_t groups, int64_t depth, int64_t columns,
                          bool is_plain) {
  Convolution convolution{.input = {dice.pick({1, 1, 2})}, .weights = {groups * columns}, .has_bias = !dice.one_in(4)};
  Shape strides;
  Shape dilations;
  Shape pads = Shape::filled(int64_t{2} * kernel.rank(), 0);
  const bool is_padded = !dice.one_in(4);
  for (int axis = 0; axis < kernel.rank(); ++axis) {
    strides.push_back(is_plain ? 1 : dice.pick({1, 1, 2, 2, 3}));
    dilations.push_back(is_plain ? 1 : dice.pick({1, 1, 1, 2, 3}));
    const int64_t span = (kernel[axis] - 1) * dilations.back() + 1;
    pads[axis] = is_padded ? dice.between(0, span) : 0;
    pads[kernel.rank() + axis] = is_padded ? dice.between(0, span) : 0;
    const int64_t least = std::max<int64_t>(span - pads[axis] - pads[kernel.rank() + axis], 1);
    convolution.input.push_back(least + dice.between(0, kernel.rank() == 1   ? 60
                                                        : kernel.rank() == 2 ? 9 + 12 * axis
                                                                             : 3));
  }
  convolution.input.push_back(groups * depth);
  convolution.weights.append(kernel);
  convolution.weights.push_back(depth);
  convolution.attributes = {
      {attr::strides, strides}, {attr::dilations, dilations}, {attr::pads, pads}, {attr::groups, groups}};
  return convolution;
}

Shape random_kernel(Dice& dice, int64_t rank, std::initializer_list<int64_t> sizes) {
  Shape kernel;
  while (kernel.rank() < rank) kernel.push_back(dice.pick(sizes));
  return kernel;
}

std::string kernels_for(const Convolution& convolution, const SessionOptions& options = {}) {
  const auto recipe = [&](FedGraph& graph) -> std::vector<ValueId> {
    const ValueId inputs[] = {graph.feed(noise(convolution.input, 1)), graph.weights(noise(convolution.weights, 2))};
    return {graph.add(convolution.op, inputs, convolution.attributes)};
  };
  return compare_backends(recipe, true, options).kernels;
}

}  // namespace

TEST_CASE("direct and grouped float convolutions match the reference in one, two and three dimensions") {
  for (int seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    const Shape kernel = random_kernel(dice, dice.pick({1, 2, 2, 3}), {1, 1, 2, 3, 4});
    const Convolution convolution =
        random_window(dice, kernel, dice.pick({1, 1, 2, 3}), dice.between(1, 7), dice.between(1, 37), dice.one_in(4));
    const Comparison result = compare(convolution, dice, dice.options());
    INFO("seed ", seed, ": ", result.kernels);
    CHECK(result.difference < 1e-5);
    CHECK_FALSE(result.ran("reference"));
  }
}

TEST_CASE("depthwise float convolutions match the reference, whatever the window and the channel count") {
  int sliding = 0;
  for (int seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const Shape kernel = random_kernel(dice, dice.pick({1, 2, 2, 2, 3}), {1, 2, 3, 3, 3, 5, 5, 7});
    const Comparison result =
        compare(random_window(dice, kernel, dice.between(4, 21), 1, 1, false), dice, dice.options());
    INFO("seed ", seed, ": ", result.kernels);
    CHECK(result.difference < 1e-5);
    CHECK(result.ran("depthwise_f32"));
    sliding += result.count("sliding");
  }
  CHECK(sliding > 80);
}

TEST_CASE("Winograd convolutions match the reference") {
  int chosen = 0;
  for (int seed = 0; seed < 60; ++seed) {
    Dice dice(seed);
    const Shape kernel = random_kernel(dice, dice.pick({1, 2, 2, 2}), {1, 3, 3, 5});
    const Convolution convolution = random_window(dice, kernel, 1, dice.between(30, 70), dice.between(30, 70), true);
    const Comparison result = compare(convolution, dice, dice.options());
    INFO("seed ", seed, ": ", result.kernels);
    CHECK(result.difference < 2e-4);
    chosen += result.count("winograd");
  }
  CHECK(chosen > 30);
}

TEST_CASE("long and dilated kernels take Winograd's algorithm too") {
  for (int seed = 0; seed < 24; ++seed) {
    Dice dice(seed);
    const int64_t channels = 4 * dice.between(10, 13);
    const int64_t dilation = dice.pick({1, 3, 5});
    Convolution convolution{
        .input = {dice.pick({1, 2}), dice.between(90, 130), channels},
        .weights = {dice.between(50, 60), dice.pick({3, 4, 7, 11, 12, 15}), channels},
        .attributes = {{attr::dilations, Shape{dilation}}, {attr::pads, Shape{dice.between(0, 30), 7}}}};
    if (seed % 4 == 0) {
      convolution.input = {1, dice.between(12, 16), dice.between(20, 24), channels};
      convolution.weights = {50, 3, dice.pick({3, 7}), channels};
      convolution.attributes = {{attr::dilations, Shape{2, dice.between(1, 2)}}, {attr::padding, Padding::kSameUpper}};
    }
    const Comparison result = compare(convolution, dice, dice.options());
    INFO("seed ", seed, ": ", result.kernels);
    CHECK(result.difference < 2e-4);
    CHECK(result.ran("winograd"));
  }
}

TEST_CASE("a large fill value does not reach the outputs that cannot see it") {
  for (int seed = 0; seed < 32; ++seed) {
    Dice dice(seed);
    const int64_t channels = seed % 4 == 3 ? 40 : dice.between(30, 40);
    const Shape kernel = std::vector<Shape>{{3, 3}, {5, 5}, {3, 3}, {1, 11}}[seed % 4];
    const int64_t height = kernel[0] + 7;
    const int64_t width = 40;
    const int64_t first_filled = dice.between(20, 30);
    const Tensor x = dice.reals({1, height, width, channels});
    const Tensor w = dice.reals({48, kernel[0], kernel[1], channels});
    const float fill = std::vector{3e3F, -1e6F, 1e12F, -3.4e38F}[seed / 4 % 4];
    const int64_t channel = dice.between(1, channels - 1);
    for (int64_t pixel = 0; pixel < height * width; ++pixel) {
      float* values = x.as<float>() + pixel * channels;
      if (pixel % width >= first_filled && (seed % 3 != 0 || pixel / width == 3)) values[channel] = fill;
      // A channel in other units, whose weights make up for them, must not hide the fill.
      if (seed >= 16) values[0] *= 1e6F;
    }
    for (size_t i = 0; seed >= 16 && i < w.count(); i += channels) w.as<float>()[i] *= 1e-6F;
    // A masked convolution's last tap is zero, so one more column is blind.
    const bool is_masked = seed % 5 < 2;
    for (size_t i = 0; is_masked && i < w.count(); ++i) {
      if ((i / channels + 1) % kernel[1] == 0) w.as<float>()[i] = 0;
    }
    const Tensor blind_columns =
        Tensor::allocate(ElementType::kInt64, {first_filled - kernel[1] + (is_masked ? 2 : 1)});
    for (size_t i = 0; i < blind_columns.count(); ++i) blind_columns.set_int(i, static_cast<int64_t>(i));
    const Comparison result = compare_backends(
        [&](FedGraph& graph) -> std::vector<ValueId> {
          const ValueId sums = graph.add(ops::Conv, {graph.feed(x), graph.weights(w)});
          return {graph.add(ops::Gather, {sums, graph.weights(blind_columns)}, {{attr::axis, 2}})};
        },
        true, dice.options());
    INFO("seed ", seed, ": ", result.kernels);
    CHECK(result.difference < 1e-4);
    CHECK(result.ran("winograd"));
  }
}

TEST_CASE("transposed float convolutions match the reference") {
  for (int seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    const Shape kernel =
        dice.one_in(4) ? random_kernel(dice, 3, {1, 2}) : random_kernel(dice, dice.pick({1, 2, 2}), {1, 2, 3, 4});
    const bool windows_tile = kernel.rank() < 3 && dice.one_in(3);
    Convolution convolution = random_window(dice, kernel, windows_tile ? 1 : dice.pick({1, 1, 3}), dice.between(1, 9),
                                            dice.between(1, 20), false);
    convolution.op = ops::ConvTranspose;
    if (windows_tile) convolution.attributes = {{attr::strides, kernel}};
    for (int axis = 1; axis <= kernel.rank(); ++axis) convolution.input[axis] += kernel.rank() < 3 ? 12 : 4;
    const Comparison result = compare(convolution, dice, dice.options());
    INFO("seed ", seed, ": ", result.kernels);
    CHECK(result.difference < 1e-5);
    CHECK(result.ran(windows_tile && convolution.weights[0] > 4 ? "deconv_f32_tiled" : "deconv_f32"));
  }
}

TEST_CASE("convolutions with few channels in a group match the reference, transposed or not") {
  std::string kernels;
  for (int seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const Shape kernel =
        dice.one_in(4) ? random_kernel(dice, 3, {1, 2}) : random_kernel(dice, dice.pick({1, 2, 2}), {1, 2, 3, 4});
    const int64_t groups = dice.pick({1, 1, 2, 3, 19});
    Convolution convolution =
        random_window(dice, kernel, groups, dice.pick({1, 1, 2}), dice.pick({1, 1, 2, 3}), dice.one_in(3));
    if (dice.one_in(2)) {
      convolution.op = ops::ConvTranspose;
      for (int axis = 1; axis <= kernel.rank(); ++axis) convolution.input[axis] += kernel.rank() < 3 ? 12 : 4;
    }
    if (kernel.rank() == 1 && dice.one_in(2)) convolution.input[1] += 1100;
    const Comparison result = compare(convolution, dice, dice.options());
    INFO("seed ", seed, ": ", result.kernels);
    CHECK(result.difference < 1e-5);
    CHECK_FALSE(result.ran("reference"));
    kernels += result.kernels;
  }
  for (const char* kernel :
       {"conv_f32_thin", "deconv_f32_overlap_add", "deconv_f32_depthwise", "gather depthwise_f32"}) {
    CHECK_MESSAGE(Comparison{.kernels = kernels}.count(kernel) > 5, std::string(kernel));
  }
}

TEST_CASE("convolutions whose weights are computed match the reference") {
  for (int seed = 0; seed < 60; ++seed) {
    Dice dice(seed);
    const Shape kernel = random_kernel(dice, dice.pick({1, 2, 2}), {1, 3, 3, 4});
    const bool is_depthwise = dice.one_in(3);
    const int64_t channels = is_depthwise ? 1 : dice.pick({5, 32});
    Convolution convolution = random_window(dice, kernel, is_depthwise ? 9 : 1, channels, channels, dice.one_in(2));
    convolution.has_computed_weights = true;
    if (dice.one_in(4)) convolution.op = ops::ConvTranspose;
    for (int axis = 1; axis <= kernel.rank(); ++axis) convolution.input[axis] += 12;
    const Comparison result = compare(convolution, dice, dice.options());
    INFO("seed ", seed, ": ", result.kernels);
    CHECK(result.difference < 2e-4);
    CHECK(result.ran("conv_f32_computed_weights"));
  }
}

TEST_CASE("convolutions that are cut into several bands and blocks of columns match the reference") {
  Dice dice(1);
  const Attributes strided{{attr::strides, Shape{2, 2}}, {attr::padding, Padding::kSameUpper}};
  for (const Convolution& convolution : {
           Convolution{ops::Conv, {1, 9, 9, 128}, {75, 3, 3, 128}, strided},
           Convolution{ops::Conv, {1, 130, 150, 3}, {10, 3, 3, 3}, strided},
           Convolution{ops::Conv, {2, 45, 39, 16}, {17, 3, 3, 16}, {{attr::padding, Padding::kSameUpper}}},
           Convolution{ops::ConvTranspose, {1, 700, 4}, {24, 5, 4}, {{attr::strides, Shape{3}}}},
           Convolution{ops::ConvTranspose, {1, 700, 4}, {24, 2, 4}, {{attr::strides, Shape{2}}}},
       }) {
    for (int round = 0; round < 3; ++round) CHECK(compare(convolution, dice, dice.options()).difference < 1e-4);
  }
}

TEST_CASE("each kind of float convolution gets its own kernel") {
  const Convolution wide{ops::Conv, {1, 16, 16, 32}, {32, 3, 3, 32}};
  CHECK(kernels_for(wide) == "conv_f32_winograd ");
  CHECK(kernels_for(wide, {.backend_options = {{"simd", {{"winograd", false}}}}}) == "conv_f32_direct ");
  CHECK(kernels_for(wide, {.memory_policy = MemoryPolicy::kMinimize}) == "conv_f32_direct ");
  CHECK(kernels_for({ops::Conv, {1, 3, 3, 32}, {32, 3, 3, 32}}) == "conv_f32_direct ");
  CHECK(kernels_for({ops::Conv, {1, 16, 16, 3}, {16, 3, 3, 3}}) == "conv_f32_direct ");
  CHECK(kernels_for({ops::Conv, {1, 8, 8, 8}, {8, 1, 1, 8}}) == "gemm_f32 ");
  CHECK(kernels_for({ops::Conv, {1, 1, 1, 8}, {8, 1, 1, 8}}) == "gemv_f32 ");
  CHECK(kernels_for({ops::Conv, {1, 8, 8, 8}, {8, 5, 5, 1}, {{attr::groups, 8}}}) == "depthwise_f32_sliding ");
  CHECK(kernels_for({ops::Conv, {1, 8, 8, 8}, {8, 3, 3, 4}, {{attr::groups, 2}}}) == "conv_f32_grouped ");
}

#include <doctest/doctest.h>

#include "backends/seeded_comparison.h"
#include "ops/quantized/ops.h"
#include "ops/signal/ops.h"

using namespace lanewise;
using namespace lanewise::op_test;
using enum ElementType;

namespace {

using Values = std::vector<ValueId>;

/// In eighths, so that points fall on pixels, on their edges and far outside.
Tensor eighths(Dice& dice, const Shape& shape, int64_t low, int64_t high) {
  const Tensor tensor = dice.integers(kFloat32, shape, 8 * low, 8 * high);
  for (float& x : std::span(tensor.as<float>(), tensor.count())) x /= 8;
  return tensor;
}

/// Every window meets the input, if that has at least `kernel` elements along each axis.
Attributes window_of(Dice& dice, const Shape& kernel) {
  Shape strides;
  Shape pads;
  for (int i = 0; i < kernel.rank(); ++i) strides.push_back(dice.pick({1, 1, 2, 3}));
  for (int i = 0; i < 2 * kernel.rank(); ++i) pads.push_back(dice.between(0, kernel[i % kernel.rank()] - 1));
  return {{attr::strides, strides}, {attr::pads, pads}};
}

Attributes pool_of(Dice& dice, const Shape& kernel) {
  Attributes attributes = window_of(dice, kernel);
  attributes.set({attr::kernel, kernel});
  attributes.set({attr::count_include_pad, dice.one_in(2)});
  return attributes;
}

void set_quantizations(Attributes& attributes, ElementType type, float output_scale, Dice& dice) {
  const int32_t zero_point = is_unsigned(type) ? 120 : 0;
  attributes.set({attr::input, per_tensor(0.5F, zero_point)});
  attributes.set({attr::output, per_tensor(output_scale, zero_point + 3)});
  attributes.set({attr::to, type});
  if (dice.one_in(3)) attributes.set({attr::min, 0.0});
}

}  // namespace

TEST_CASE("GridSample matches the reference with every filter and border, in one to three axes") {
  check_seeds("grid_sample_f32", 1e-5, [](FedGraph& graph, Dice& dice) -> Values {
    Shape image{dice.between(1, 2), dice.between(1, 5)};
    Shape grid{image[0]};
    for (int64_t axes = dice.pick({1, 2, 2, 3}); axes > 0; --axes) {
      image.push_back(dice.pick({1, 2, 5, 8}));
      grid.push_back(dice.pick({1, 3, 14}));
    }
    grid.push_back(image.rank() - 2);
    const Tensor points = eighths(dice, grid, -3, 3);
    const auto filter = static_cast<ResizeFilter>(dice.between(0, 2));
    if (filter != ResizeFilter::kCubic) points.set_real(0, dice.one_in(2) ? NAN : INFINITY);
    return {graph.add(ops::GridSample, {graph.feed(dice.reals(image)), graph.feed(points)},
                      {{attr::grid_filter, filter},
                       {attr::padding_mode, static_cast<GridBorder>(dice.between(0, 2))},
                       {attr::align_corners, dice.one_in(2)}})};
  });
}

TEST_CASE("RoiAlign matches the reference, with regions that leave the image") {
  check_seeds("roi_align_f32", 1e-5, [](FedGraph& graph, Dice& dice) -> Values {
    const int64_t regions = dice.between(1, 9);
    return {
        graph.add(ops::RoiAlign,
                  {graph.feed(dice.reals({2, dice.pick({1, 6, 53}), dice.between(1, 12), dice.between(1, 12)})),
                   graph.feed(eighths(dice, {regions, 4}, -6, 30)), graph.feed(dice.integers(kInt64, {regions}, 0, 1))},
                  {{attr::output_height, dice.between(1, 4)},
                   {attr::output_width, dice.between(1, 4)},
                   {attr::sampling_ratio, dice.between(0, 3)},
                   {attr::spatial_scale, 0.5},
                   {attr::roi_mapping, static_cast<RoiMapping>(dice.between(0, 1))}})};
  });
}

TEST_CASE("a deformable convolution matches the reference with any groups") {
  check_seeds("conv_f32_deformable", 1e-5, [](FedGraph& graph, Dice& dice) -> Values {
    const int64_t groups = dice.between(1, 3);
    const int64_t offset_groups = dice.between(1, 3);
    const int64_t channels = 6 * dice.between(1, 3);
    const int64_t outputs = groups * dice.between(1, 9);
    const int64_t width = dice.between(1, 30);
    const ValueId inputs[] = {graph.feed(dice.reals({2, channels, 5, 2 * width})),
                              graph.weights(dice.reals({outputs, channels / groups, 3, 2})),
                              graph.feed(eighths(dice, {2, offset_groups * 12, 5, width}, -3, 3)),
                              graph.weights(dice.one_in(2) ? dice.reals({outputs}) : Tensor{}),
                              graph.feed(dice.one_in(2) ? dice.reals({2, offset_groups * 6, 5, width}) : Tensor{})};
    return {graph.add(ops::DeformConv, inputs,
                      {{attr::group, groups},
                       {attr::offset_group, offset_groups},
                       {attr::strides, Shape{1, 2}},
                       {attr::dilations, Shape{2, 1}},
                       {attr::pads, Shape{2, 0, 2, 0}}})};
  });
}

TEST_CASE("Col2Im adds its windows as the reference does") {
  check_seeds("columns_to_image_f32", 0, [](FedGraph& graph, Dice& dice) -> Values {
    const Shape image{dice.between(4, 9), dice.between(4, 20)};
    const Shape kernel{dice.between(1, 3), dice.between(1, 4)};
    const Attributes attributes = window_of(dice, kernel);
    const auto windows = [&](int axis) {
      const Ints pads = attributes[attr::pads];
      return (image[axis] + pads[axis] + pads[axis + 2] - kernel[axis]) / attributes[attr::strides][axis] + 1;
    };
    const ValueId inputs[] = {graph.feed(dice.reals({2, 3 * kernel.count(), windows(0) * windows(1)})),
                              graph.ints(image.span()), graph.ints(kernel.span())};
    return {graph.add(ops::Col2Im, inputs, attributes)};
  });
}

TEST_CASE("pools match the reference with large windows, over volumes, and with their winners") {
  check_seeds("_pool_f32", 1e-6, [](FedGraph& graph, Dice& dice) -> Values {
    const Shape kernel =
        dice.one_in(2) ? Shape{dice.between(1, 9), dice.between(1, 9)} : Shape{dice.between(1, 3), 2, 3};
    Shape shape{2};
    for (const int64_t size : kernel) shape.push_back(size + dice.between(0, kernel.rank() == 2 ? 30 : 4));
    shape.push_back(dice.pick({1, 3, 9}));
    const ValueId input = graph.feed(dice.reals(shape));
    return {graph.add(dice.one_in(2) ? ops::MaxPool : ops::AveragePool, {&input, 1}, pool_of(dice, kernel))};
  });
  check_seeds("max_pool_f32", 0, [](FedGraph& graph, Dice& dice) -> Values {
    const ValueId input = graph.feed(dice.integers(kFloat32, {2, 7, 12, dice.between(1, 9)}, 0, 3));
    return graph.add_with_outputs(ops::MaxPool, {&input, 1}, 2,
                                  pool_of(dice, {dice.between(1, 3), dice.between(1, 3)}));
  });
}

TEST_CASE("a volume is resized in two stages") {
  check_seeds("resize_", 1e-5, [](FedGraph& graph, Dice& dice) -> Values {
    const Shape shape{2, dice.between(1, 5), dice.between(1, 6), dice.between(1, 9), dice.pick({1, 6})};
    const Tensor sizes = i64({2, shape[1] + dice.between(1, 4), dice.between(1, 9), dice.between(1, 12), shape[4]});
    return {graph.add(ops::Resize, {graph.feed(dice.reals(shape)), kNoValue, kNoValue, graph.weights(sizes)},
                      {{attr::resize_filter, static_cast<ResizeFilter>(dice.between(0, 2))}})};
  });
}

TEST_CASE("resized bytes equal the reference's") {
  check_seeds("resize_bytes", 0, [](FedGraph& graph, Dice& dice) -> Values {
    const Shape shape{2, dice.between(1, 20), dice.between(1, 20), dice.pick({1, 3, 20})};
    const Tensor sizes = i64({2, dice.between(1, 30), dice.between(1, 30), shape[3]});
    return {graph.add(
        ops::Resize,
        {graph.feed(dice.integers(one_of(dice, {kUint8, kInt8}), shape, 0, 255)), kNoValue, kNoValue,
         graph.weights(sizes)},
        {{attr::resize_filter, static_cast<ResizeFilter>(dice.between(1, 2))}, {attr::antialias, dice.one_in(2)}})};
  });
}

TEST_CASE("the Fourier transforms match the reference at any length") {
  check_seeds("fourier_f32", 3e-6, [](FedGraph& graph, Dice& dice) -> Values {
    const bool inverse = dice.one_in(2);
    const bool onesided = dice.one_in(2);
    const int64_t parts = onesided ? (inverse ? 2 : 1) : dice.between(1, 2);
    const Tensor signals = dice.reals({dice.between(1, 5), dice.between(2, 70), dice.pick({1, 3}), parts});
    return {graph.add(ops::DFT,
                      {graph.feed(signals), graph.weights(dice.one_in(2) ? i64({}, {dice.between(1, 130)}) : Tensor{})},
                      {{attr::signal_axis, 1}, {attr::inverse, inverse}, {attr::onesided, onesided}})};
  });
  check_seeds("fourier_f32", 3e-6, [](FedGraph& graph, Dice& dice) -> Values {
    const int64_t length = dice.pick({1, 20, 64, 77, 400, 512});
    const int64_t parts = dice.between(1, 2);
    return {
        graph.add(ops::STFT,
                  {graph.feed(dice.reals({2, length + dice.between(0, 200), parts})),
                   graph.weights(i64({}, {dice.between(10, 50)})),
                   graph.weights(dice.one_in(2) ? dice.reals({length}) : Tensor{}), graph.weights(i64({}, {length}))},
                  {{attr::stft_onesided, parts == 1 && dice.one_in(2)}})};
  });
}

TEST_CASE("products of doubles, and batches of tiny products, match the reference") {
  check_seeds("gemm_f64", 0, [](FedGraph& graph, Dice& dice) -> Values {
    const int64_t depth = dice.between(1, 20);
    const int64_t columns = dice.between(1, 11);
    const bool transposed = dice.one_in(2);
    const auto numbers = [&](const Shape& shape) {
      return graph.feed(dice.integers(kFloat64, shape, -100000, 100000));
    };
    return {graph.add(ops::MatMul,
                      {numbers({2, 1, dice.pick({1, 6, 70}), depth}),
                       numbers(transposed ? Shape{3, columns, depth} : Shape{depth, columns}),
                       dice.one_in(2) ? numbers({columns}) : kNoValue},
                      {{attr::transpose_b, transposed}})};
  });
  check_seeds("gemm_f32_small", 1e-6, [](FedGraph& graph, Dice& dice) -> Values {
    const int64_t depth = dice.between(1, 5);
    const ValueId a = graph.feed(dice.reals({dice.pick({1, 3}), dice.pick({1, 500}), dice.between(1, 5), depth}));
    const ValueId b = graph.feed(dice.reals({3, dice.pick({1, 500}), depth, dice.between(1, 9)}));
    return {graph.add(ops::Tanh, {graph.add(ops::Clip, {graph.add(ops::MatMul, {a, b})}, {{attr::min, 0.0}})})};
  });
}

TEST_CASE("reductions of integers, and along axes that are apart, match the reference") {
  check_seeds("reduce", 0, [](FedGraph& graph, Dice& dice) -> Values {
    constexpr OpRef kOps[] = {ops::ReduceSum, ops::ReduceMax, ops::ReduceMin};
    const Shape shape{dice.between(2, 7), dice.between(2, 7), dice.pick({2, 9, 300}), dice.between(1, 7)};
    const Tensor axes = dice.one_in(2) ? i64({0, 2}) : dice.one_in(2) ? i64({1, 3}) : i64({2, 3});
    const ElementType type = one_of(dice, {kFloat32, kFloat64, kInt32, kInt64});
    return {
        graph.add(kOps[dice.between(0, 2)], {graph.feed(dice.integers(type, shape, -99, 99)), graph.weights(axes)})};
  });
}

TEST_CASE("integer layers over volumes give the reference's bytes") {
  check_seeds("_i8", 0, [](FedGraph& graph, Dice& dice) -> Values {
    const ElementType type = one_of(dice, {kUint8, kInt8});
    const Shape kernel{dice.between(1, 3), dice.between(1, 3), dice.between(1, 3)};
    const int64_t channels = dice.pick({3, 8});
    const ValueId input = graph.feed(dice.integers(type, {2, 5, 4, 6, channels}, 0, 255));
    if (dice.one_in(4)) return {graph.add(ops::MaxPool, {&input, 1}, pool_of(dice, kernel))};
    const int64_t groups = dice.one_in(3) ? channels : 1;
    const ValueId inputs[] = {
        input,
        graph.weights(dice.integers(kInt8, {channels, kernel[0], kernel[1], kernel[2], channels / groups}, -127, 127)),
        graph.weights(dice.integers(kInt32, {channels}, -999, 999))};
    Attributes attributes = window_of(dice, kernel);
    set_quantizations(attributes, type, 3.3F, dice);
    attributes.set({attr::groups, groups});
    attributes.set({attr::weights, per_tensor(0.01F, 0)});
    return {graph.add(dice.one_in(4) ? ops::QuantizedConvTranspose : ops::QuantizedConv, inputs, attributes)};
  });
}

TEST_CASE("operators on 16-bit activations run as floats, within a step of the reference") {
  for (int seed = 0; seed < 60; ++seed) {
    Dice dice(seed);
    const ElementType type = one_of(dice, {kInt16, kUint16});
    const Tensor x = dice.integers(type, {2, 9, 9, 8}, is_unsigned(type) ? 0 : -4000, 4000);
    const Tensor weights = dice.integers(kInt8, {8, 3, 3, 8}, -127, 127);
    Attributes attributes{{attr::rounding, static_cast<Rounding>(seed / 6 % 2)}};
    set_quantizations(attributes, type, seed % 6 == 1 ? 300 : 0.7F, dice);
    const auto recipe = [&](FedGraph& graph) -> Values {
      Attributes own = attributes;
      const ValueId input = graph.feed(x);
      const int kind = seed % 6;
      if (kind <= 1) {
        own.set({attr::input2, per_tensor(0.3F, 5)});
        return {graph.add(kind == 0 ? ops::QuantizedSub : ops::QuantizedMul, std::array{input, input}, own)};
      }
      if (kind == 2) return {graph.add(ops::QuantizedMean, std::array{input, graph.ints({1, 2})}, own)};
      if (kind == 3) return {graph.add(ops::Requantize, {&input, 1}, own)};
      if (kind == 4) return {graph.add(ops::MaxPool, {input}, {{attr::kernel, Shape{2, 2}}})};
      own.set({attr::weights, per_tensor(0.001F, 0)});
      return {graph.add(ops::QuantizedConv, std::array{input, graph.weights(weights)}, own)};
    };
    FedModel reference = make_model(recipe, true);
    FedModel tuned = make_model(recipe, true);
    const Tensor expected = Session(std::move(reference.model), {.backends = {"reference"}}).run(reference.fed)[0];
    const Tensor actual = Session(std::move(tuned.model), {.backends = {"simd"}}).run(tuned.fed)[0];
    int64_t worst = 0;
    for (size_t i = 0; i < expected.count(); ++i)
      worst = std::max(worst, std::abs(actual.int_at(i) - expected.int_at(i)));
    CHECK_MESSAGE(worst <= 1, "seed ", seed);
  }
}

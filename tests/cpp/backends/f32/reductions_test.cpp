#include <doctest/doctest.h>

#include "backends/both_backends.h"
#include "ops/vision/ops.h"

using namespace lanewise;
using namespace lanewise::op_test;

namespace {

Comparison compare_node(Dice& dice, OpRef op, const Inputs& inputs, const Attributes& attributes) {
  const auto recipe = [&](FedGraph& graph) -> std::vector<ValueId> {
    std::vector<ValueId> operands{graph.feed(inputs[0])};
    for (size_t i = 1; i < inputs.size(); ++i) operands.push_back(graph.weights(inputs[i]));
    return {graph.add(op, operands, attributes)};
  };
  return compare_backends(recipe, dice.one_in(2), dice.options());
}

Shape random_shape(Dice& dice) {
  return {dice.between(1, 3), dice.pick({1, 5, 150}), dice.between(1, 4), dice.between(1, 45)};
}

}  // namespace

TEST_CASE("float reductions over neighbouring axes match the reference") {
  constexpr OpRef kOps[] = {ops::ReduceSum, ops::ReduceMean, ops::ReduceMax, ops::ReduceMin};
  for (int seed = 0; seed < 120; ++seed) {
    Dice dice(seed);
    std::vector<int64_t> axes{dice.between(0, 3)};
    while (axes.back() < 3 && dice.one_in(2)) axes.push_back(axes.back() + 1);
    const Comparison result = compare_node(dice, kOps[seed % 4], {dice.reals(random_shape(dice)), i64(axes)},
                                           {{attr::keepdims, dice.one_in(2)}});
    INFO("seed ", seed);
    CHECK(result.difference < 2e-5);
    CHECK(result.kernels == "reduce_f32 ");
  }
}

TEST_CASE("softmax and layer normalisation match the reference") {
  for (int seed = 0; seed < 60; ++seed) {
    Dice dice(seed);
    const Tensor x = dice.reals(random_shape(dice));
    const Shape row{x.shape.back()};
    const Inputs factors{x, dice.one_in(3) ? Tensor{} : dice.reals(row), dice.one_in(3) ? Tensor{} : dice.reals(row)};
    for (const Comparison& result : {compare_node(dice, ops::Softmax, {x}, {{attr::line_axis, dice.between(0, 3)}}),
                                     compare_node(dice, ops::LogSoftmax, {x}, {}),
                                     compare_node(dice, ops::LayerNorm, factors, {{attr::rms, dice.one_in(2)}})}) {
      INFO("seed ", seed, ": ", result.kernels);
      CHECK(result.difference < 2e-5);
      CHECK(result.ran("_f32"));
    }
  }
}

TEST_CASE("float pools match the reference") {
  for (int seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    const Shape kernel{dice.between(1, 4), dice.between(1, 4)};
    const Shape pads{dice.between(0, kernel[0] - 1), dice.between(0, kernel[1] - 1), dice.between(0, kernel[0] - 1),
                     dice.between(0, kernel[1] - 1)};
    const Tensor x = dice.reals({dice.between(1, 2), dice.between(8, 12), dice.between(8, 12), dice.between(1, 62)});
    const Comparison result = compare_node(dice, seed % 2 == 0 ? ops::MaxPool : ops::AveragePool, {x},
                                           {{attr::kernel, kernel},
                                            {attr::pads, pads},
                                            {attr::strides, Shape{dice.between(1, 3), dice.between(1, 3)}},
                                            {attr::dilations, Shape{dice.pick({1, 1, 2}), dice.pick({1, 1, 2})}},
                                            {attr::ceil_mode, dice.one_in(2)},
                                            {attr::count_include_pad, dice.one_in(2)}});
    INFO("seed ", seed);
    CHECK(result.difference < 1e-6);
    CHECK(result.ran("pool_f32"));
  }
}

TEST_CASE("resizing matches the reference in either layout") {
  constexpr ResizeFilter kModes[] = {ResizeFilter::kNearest, ResizeFilter::kLinear, ResizeFilter::kCubic};
  constexpr ResizeMapping kMappings[] = {ResizeMapping::kHalfPixel, ResizeMapping::kAlignCorners,
                                         ResizeMapping::kAsymmetric};
  for (int seed = 0; seed < 90; ++seed) {
    Dice dice(seed);
    const Shape from{dice.between(1, 2), dice.between(1, 9), dice.between(1, 9), dice.between(1, 11)};
    Shape to = from;
    const int first = static_cast<int>(dice.between(1, 2));
    for (const int axis : {first, first + 1}) to[axis] = dice.between(1, 20);
    const Comparison result =
        compare_node(dice, ops::Resize, {dice.reals(from), {}, {}, Tensor::from_ints(to.span())},
                     {{attr::resize_filter, kModes[seed % 3]}, {attr::resize_mapping, kMappings[seed / 3 % 3]}});
    INFO("seed ", seed);
    CHECK(result.difference < 1e-5);
    CHECK(result.ran("resize_"));
  }
}

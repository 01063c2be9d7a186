#include "ops/window.h"

#include <doctest/doctest.h>

#include <cmath>

#include "ops/op_case.h"
#include "ops/vision/ops.h"

namespace lanewise::op_test {
namespace {

using enum ElementType;

TEST_CASE("Conv applies strides, dilations, uneven pads and the bias") {
  // Windows start at -1 and 1 of 0 1 2 3 4, with taps two apart.
  CHECK(shown(run(ops::Conv, {counting({1, 5, 1}), f32({1, 2, 1}, {1, 10}), f32({0.5})},
                  {{attr::strides, Shape{2}}, {attr::dilations, Shape{2}}, {attr::pads, Shape{1, 0}}})) ==
        "float32 [1, 2, 1] 10.5 31.5");
  CHECK(shown(run(ops::Conv, {counting({2, 2, 2, 1}), f32({1, 2, 2, 1}, {1, 2, 3, 4})})) ==
        "float32 [2, 1, 1, 1] 20 60");
}

TEST_CASE("each group of a Conv reads its own channels") {
  CHECK(shown(run(ops::Conv, {f32({1, 1, 2}, {1, 10}), f32({4, 1, 1}, {1, 2, 3, 4})}, {{attr::groups, 2}})) ==
        "float32 [1, 1, 4] 1 2 30 40");
}

TEST_CASE("same padding puts the odd pixel where it is told") {
  const Inputs inputs{f32({1, 3, 1}, {1, 2, 3}), f32({1, 2, 1}, {1, 1})};
  CHECK(shown(run(ops::Conv, inputs, {{attr::padding, Padding::kSameUpper}})) == "float32 [1, 3, 1] 3 5 3");
  CHECK(shown(run(ops::Conv, inputs, {{attr::padding, Padding::kSameLower}})) == "float32 [1, 3, 1] 1 3 5");
}

TEST_CASE("ConvTranspose adds overlapping windows and honours its output size") {
  const Inputs inputs{f32({1, 2, 1}, {1, 10}), f32({1, 3, 1}, {1, 2, 3})};
  const Shape two{2};
  CHECK(shown(run(ops::ConvTranspose, inputs, {{attr::strides, two}})) == "float32 [1, 5, 1] 1 2 13 20 30");
  CHECK(shown(run(ops::ConvTranspose, inputs,
                  {{attr::strides, two}, {attr::pads, Shape{1, 0}}, {attr::output_padding, Shape{1}}})) ==
        "float32 [1, 5, 1] 2 13 20 30 0");
  CHECK(shown(run(ops::ConvTranspose, inputs, {{attr::strides, two}, {attr::padding, Padding::kSameUpper}})) ==
        "float32 [1, 4, 1] 1 2 13 20");
  CHECK(shown(run(ops::ConvTranspose, inputs, {{attr::strides, two}, {attr::output_shape, Shape{4}}})) ==
        "float32 [1, 4, 1] 2 13 20 30");
}

TEST_CASE("a window that does not fit is an error") {
  CHECK(failure(ops::Conv, {counting({1, 2, 3}), counting({1, 1, 2})}) ==
        "SHAPE_MISMATCH: the input has 3 channels, but the weights expect 2");
  CHECK(
      failure(ops::Conv, {counting({1, 2, 1}), counting({1, 3, 1})}).starts_with("SHAPE_MISMATCH: the window spans 3"));
  CHECK(failure(ops::MaxPool, {counting({1, 2, 1})}, {{attr::kernel, Shape{1}}, {attr::strides, Shape{0}}})
            .starts_with("MODEL_INVALID: the window has 0 among its strides"));
  CHECK(failure(ops::MaxPool, {counting({1, 2, 1})}, {{attr::kernel, Shape{1}}, {attr::pads, Shape{INT64_MAX, 1}}})
            .starts_with("LIMIT_EXCEEDED"));
}

TEST_CASE("AveragePool counts padding only when asked, and never what ceil_mode adds") {
  const Inputs x{f32({1, 4, 1}, {3, 6, 9, 12})};
  Attributes attributes{
      {attr::kernel, Shape{3}}, {attr::strides, Shape{2}}, {attr::pads, Shape{1, 1}}, {attr::ceil_mode, 1}};
  CHECK(shown(run(ops::AveragePool, x, attributes)) == "float32 [1, 3, 1] 4.5 9 12");
  attributes.set({attr::count_include_pad, 1});
  CHECK(shown(run(ops::AveragePool, x, attributes)) == "float32 [1, 3, 1] 3 9 6");
}

TEST_CASE("ceil_mode adds no window that starts in the padding") {
  CHECK(shown(run(ops::MaxPool, {counting({1, 2, 1})},
                  {{attr::kernel, Shape{1}}, {attr::strides, Shape{2}}, {attr::ceil_mode, 1}})) ==
        "float32 [1, 1, 1] 0");
}

TEST_CASE("MaxPool ignores padding and gives the first of equal positions") {
  const std::vector<Tensor> outputs = run_all(ops::MaxPool, {typed(kInt8, {1, 2, 2}, {-5, -7, -5, -6})}, 2,
                                              {{attr::kernel, Shape{2}}, {attr::pads, Shape{1, 0}}});
  CHECK(shown(outputs[0]) == "int8 [1, 2, 2] -5 -7 -5 -6");
  CHECK(shown(outputs[1]) == "int64 [1, 2, 2] 0 1 0 3");
}

TEST_CASE("a window's sketch keeps the channels and each known size") {
  CHECK(sketched(ops::Conv, {-1, 48, -1, 3}, {counting({8, 3, 3, 3})}, {{attr::strides, Shape{2, 2}}}) ==
        "[-1, 23, -1, 8]");
  CHECK(sketched(ops::MaxPool, {1, -1, 8, 5}, {}, {{attr::kernel, Shape{2, 2}}}) == "[1, -1, 7, 5]");
  CHECK(sketched(ops::Resize, {1, -1, 4, 5}, {{}, f32({1, 2, 2, 1})}) == "[1, -1, 8, 5]");
}

Tensor resized(const Numbers& values, int64_t size, const Attributes& attributes) {
  return run(ops::Resize, {f32(values), {}, {}, i64({size})}, attributes);
}

TEST_CASE("Resize maps coordinates as each mode says") {
  const auto& mapping = attr::resize_mapping;
  const Attribute linear{attr::resize_filter, ResizeFilter::kLinear};
  CHECK(shown(resized({0, 12}, 4, {linear})) == "float32 [4] 0 3 9 12");
  CHECK(shown(resized({0, 12}, 4, {linear, {mapping, ResizeMapping::kAlignCorners}})) == "float32 [4] 0 4 8 12");
  CHECK(shown(resized({0, 12}, 4, {linear, {mapping, ResizeMapping::kAsymmetric}})) == "float32 [4] 0 6 12 12");
  CHECK(shown(resized({0, 12}, 1, {linear, {mapping, ResizeMapping::kPytorch}})) == "float32 [1] 0");
  CHECK(shown(resized({1, 2, 3, 4}, 2, {})) == "float32 [2] 1 3");
  CHECK(shown(resized({1, 2, 3, 4}, 2, {{attr::nearest_mode, NearestRounding::kPreferCeil}})) == "float32 [2] 2 4");
  CHECK(shown(run(ops::Resize, {f32({0, 12}), f32({0.5, 1.5}), {}, i64({3})},
                  {linear, {mapping, ResizeMapping::kCrop}, {attr::extrapolation_value, 7.0}})) ==
        "float32 [3] 6 12 7");
}

TEST_CASE("Resize widens its filter against aliasing, and saturates integers") {
  // The weights are 1 3 3 1 over 8, and the edge repeats.
  CHECK(shown(resized({0, 8, 16, 80}, 2, {{attr::resize_filter, ResizeFilter::kLinear}, {attr::antialias, 1}})) ==
        "float32 [2] 5 47");
  const Tensor edge = run(ops::Resize, {typed(kUint8, {4}, {0, 0, 255, 255}), {}, f32({2})},
                          {{attr::resize_filter, ResizeFilter::kCubic}});
  CHECK(shown(edge) == "uint8 [8] 0 0 0 58 197 255 255 255");
  CHECK(failure(ops::Resize, {counting({2}), {}, f32({-1})}) ==
        "INVALID_VALUE: an axis of size 2 cannot be scaled by -1");
}

TEST_CASE("GridSample treats each kind of border") {
  const Inputs inputs{f32({1, 1, 2}, {4, 8}), f32({1, 4, 1}, {0, 1, 2.25, NAN})};
  CHECK(shown(run(ops::GridSample, inputs)) == "float32 [1, 1, 4] 6 4 0 0");
  CHECK(shown(run(ops::GridSample, inputs, {{attr::padding_mode, GridBorder::kRepeat}})) ==
        "float32 [1, 1, 4] 6 8 8 4");
  CHECK(shown(run(ops::GridSample, {inputs[0], f32({1, 1, 1}, {2.25})},
                  {{attr::padding_mode, GridBorder::kReflect}})) == "float32 [1, 1, 1] 5");
}

TEST_CASE("RoiAlign averages a ramp to its value at each bin's centre") {
  CHECK(shown(run(ops::RoiAlign, {counting({1, 1, 4, 4}), f32({1, 4}, {0, 1, 4, 3}), i64({0})},
                  {{attr::output_width, 2}})) == "float32 [1, 1, 1, 2] 6.5 8.5");
  CHECK(failure(ops::RoiAlign, {counting({1, 1, 4, 4}), f32({1, 4}, {0, 0, 1e9, 1}), i64({0})})
            .starts_with("INVALID_VALUE"));
}

TEST_CASE("DeformConv reads where the offsets point") {
  CHECK(shown(run(ops::DeformConv, {f32({1, 1, 2}, {4, 8}), f32({1, 1, 1}, {2}), f32({1, 1, 2}, {0.25, 0.5})})) ==
        "float32 [1, 1, 2] 10 8");
}

TEST_CASE("Col2Im and MaxUnpool put windows back") {
  CHECK(shown(run(ops::Col2Im, {f32({1, 2, 2}, {1, 2, 10, 20}), i64({3}), i64({2})})) == "float32 [1, 1, 3] 1 12 20");
  const Attributes window{{attr::kernel_shape, Shape{2}}, {attr::strides, Shape{2}}};
  CHECK(shown(run(ops::MaxUnpool, {f32({1, 1, 2}, {5, 6}), i64({1, 1, 2}, {1, 2})}, window)) ==
        "float32 [1, 1, 4] 0 5 6 0");
  CHECK(failure(ops::MaxUnpool, {f32({1, 1, 1}, {5}), i64({1, 1, 1}, {2})}, window).starts_with("INVALID_VALUE"));
}

}  // namespace
}  // namespace lanewise::op_test

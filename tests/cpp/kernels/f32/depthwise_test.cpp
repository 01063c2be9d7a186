#include "kernels/f32/depthwise.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "kernels/tester.h"

namespace lanewise::kernels::tester {
namespace {

void check_line(Random& random, DepthwiseFunction function, size_t kernel_width, size_t stride, size_t dilation,
                size_t channels, size_t outputs) {
  INFO(kernel_width, " taps, stride ", stride, ", ", channels, " channels, ", outputs, " outputs");
  const size_t height = random.size(1, 3);
  const size_t taps = height * kernel_width;
  const Guarded<float> weights = random.reals(channels * taps);
  const Guarded<float> bias = random.reals(channels);
  const Guarded<float> packed(packed_depthwise_floats(channels, taps));
  pack_depthwise(weights.data(), bias.data(), channels, taps, packed.data());

  const size_t reach = (kernel_width - 1) * dilation;
  const size_t padding = random.size(0, reach);
  const size_t full_width = (outputs - 1) * stride + reach + 1 - padding;
  const size_t width = full_width - random.size(0, std::min(reach, full_width - 1));
  const size_t first_row = random.size(0, height - 1);
  const size_t rows = random.size(1, height - first_row);
  const Guarded<float> input = random.reals(rows * width * channels);
  const Guarded<float> out(outputs * channels);
  const DepthwiseLine line{.input = input.data(),
                           .line_stride = width * channels,
                           .input_width = width,
                           .input_step = channels,
                           .out = out.data(),
                           .output_width = outputs,
                           .output_step = channels,
                           .channels = channels,
                           .stride = stride,
                           .dilation = dilation,
                           .padding = static_cast<ptrdiff_t>(padding),
                           .packed = packed.data(),
                           .kernel_height = height,
                           .kernel_width = kernel_width,
                           .first_row = first_row,
                           .row_count = rows,
                           .min = random.flip() ? -1 : -INFINITY,
                           .max = random.flip() ? 1 : INFINITY,
                           .wide = random.flip()};
  function(line);
  Comparison check(1e-5);
  for (size_t i = 0; i < out.size(); ++i) {
    const size_t channel = i % channels;
    double sum = bias[channel];
    for (size_t tap = 0; tap < rows * kernel_width; ++tap) {
      const size_t x = i / channels * stride + tap % kernel_width * dilation;
      if (x < padding || x - padding >= width) continue;
      sum += input[(tap / kernel_width * width + x - padding) * channels + channel] *
             weights[channel * taps + first_row * kernel_width + tap];
    }
    check(out[i], std::clamp<double>(sum, line.min, line.max));
  }
}

TEST_CASE("each sliding float depthwise kernel takes any count of channels and outputs") {
  Random random(1);
  int kernels = 0;
  for (size_t width = 1; width <= 9; ++width) {
    for (size_t stride = 1; stride <= 3; ++stride) {
      const DepthwiseFunction function = sliding_depthwise(width, stride);
      if (!function) continue;
      ++kernels;
      for (size_t i = 0; i < 52; ++i) check_line(random, function, width, stride, 1, 4 + i % 17, 1 + i % 26);
    }
  }
  CHECK(kernels >= 4);
}

}  // namespace
}  // namespace lanewise::kernels::tester

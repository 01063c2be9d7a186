#include "kernels/int8/depthwise.h"

#include <doctest/doctest.h>

#include <cstring>

#include "base/checked.h"
#include "kernels/int8/rounding.h"
#include "kernels/int8/runnable.h"

namespace lanewise::kernels::tester {
namespace {

using int8::Dot;
using int8::kGroupChannels;

constexpr uint8_t kPadding = 91;

/// Random weights of [channels, rows, columns], packed as `DepthwiseGroup` describes.
struct Weights {
  size_t groups;
  Guarded<int8_t> values;
  Guarded<int32_t> bias;
  Guarded<float> scales;
  Guarded<std::byte> packed;

  /// With `overlaps`, the last group ends with the last channel.
  Weights(Random& random, Dot dot, size_t channels, size_t rows, size_t columns, bool overlaps)
      : groups(ceil_div(channels, kGroupChannels)),
        values(random.integers<int8_t>(channels * rows * columns, -127, 127)),
        bias(random.integers<int32_t>(channels, -5000, 5000)),
        scales(random.reals(channels, 0, 0.005F)),
        packed(groups * int8::depthwise_group_bytes(dot, rows, columns)) {
    std::fill(packed.begin(), packed.end(), std::byte{0});
    const size_t depth = int8::depth_of(dot);
    for (size_t i = 0; i < groups * kGroupChannels; ++i) {
      const size_t lane = i % kGroupChannels;
      const size_t channel = overlaps ? std::min(i - lane, channels - kGroupChannels) + lane : i;
      if (channel >= channels) break;
      auto* group = reinterpret_cast<int8::DepthwiseGroup*>(&packed[i / kGroupChannels * packed.size() / groups]);
      group->bias[lane] = bias[channel];
      group->scales[lane] = scales[channel];
      for (size_t tap = 0; tap < rows * columns; ++tap) {
        const size_t row = tap / columns;
        const size_t part = tap % columns * ceil_div(rows, depth) + row / depth;
        const int32_t weight = values[channel * rows * columns + tap];
        std::memcpy(
            reinterpret_cast<std::byte*>(group + 1) + (part * kGroupChannels + lane) * 4 + row % depth * 4 / depth,
            &weight, 4 / depth);
      }
    }
  }
};

void check_sliding(Random& random, const int8::SlidingKernel& kernel, size_t channels, int outputs) {
  INFO(kernel.name, ", stride ", kernel.stride, ", ", channels, " channels, ", outputs, " outputs");
  const int size = kernel.size;
  const Weights weights(random, kernel.dot, channels, size, size, true);
  const int before = random.between(0, size - 1);
  const int width = std::max((outputs - 1) * kernel.stride + size - before - random.between(0, size - 1), 1);
  const Guarded<uint8_t> image = random.bytes(channels * size * width);
  int8::SlidingCall call{.input_step = channels,
                         .columns_before = before,
                         .columns_inside = width,
                         .channels = channels,
                         .groups = weights.groups,
                         .packed = weights.packed.data(),
                         .range = random_range(random),
                         .output_step = channels,
                         .outputs = outputs};
  for (int row = 0; row < size; ++row) call.rows[row] = &image[channels * row * width];
  std::ranges::fill(call.padding, kPadding);
  const Guarded<int32_t> sums(outputs * channels);
  const Guarded<uint8_t> bytes(sums.size());
  call.output = sums.data();
  kernel.run(call);
  call.output = bytes.data();
  call.gives_bytes = true;
  kernel.run(call);
  Comparison check;
  for (size_t i = 0; i < sums.size(); ++i) {
    const size_t channel = i % channels;
    int32_t sum = weights.bias[channel];
    for (int tap = 0; tap < size * size; ++tap) {
      const int x = static_cast<int>(i / channels) * kernel.stride - before + tap % size;
      const int value = x < 0 || x >= width ? kPadding : call.rows[tap / size][x * channels + channel];
      sum += (value - int8::flip_of(kernel.dot)) * weights.values[channel * size * size + tap];
    }
    check(sums[i], sum);
    check(bytes[i], stored(static_cast<float>(sum) * weights.scales[channel], call.range));
  }
}

TEST_CASE("each sliding int8 depthwise kernel takes any count of channels and outputs") {
  Random random(1);
  for (const int8::SlidingKernel& kernel : int8::sliding_kernels()) {
    for (int i = 0; i < 34 && can_run(kernel.dot); ++i)
      check_sliding(random, kernel, kGroupChannels + i % 17, 1 + i % 9);
  }
}

TEST_CASE("the general int8 depthwise kernel takes any window") {
  Random random(2);
  for (size_t channels = 1; channels <= 35; ++channels) {
    CAPTURE(channels);
    const auto random_axis = [&] {
      int8::WindowAxis axis;
      for (int* size : {&axis.input, &axis.output, &axis.kernel}) *size = random.between(1, 4);
      for (int* step : {&axis.stride, &axis.dilation}) *step = random.between(1, 2);
      axis.padding = random.between(0, 2);
      return axis;
    };
    const int8::WindowAxis rows = random_axis();
    const int8::WindowAxis columns = random_axis();
    const int taps = rows.kernel * columns.kernel;
    const Weights weights(random, Dot::kPairs, channels, taps, 1, false);
    const Guarded<uint8_t> image = random.bytes(channels * rows.input * columns.input);
    const Guarded<uint8_t> padding = random.integers<uint8_t>(channels, kPadding, kPadding);
    const Guarded<const uint8_t*> pointers(taps + 1);
    const size_t stride = weights.groups * kGroupChannels;
    const Guarded<int32_t> sums(columns.output * stride);
    int8::depthwise_taps({image.data(), rows, columns, channels, padding.data(), rows.output - 1, 0, columns.output,
                          weights.packed.data(), pointers.data(), sums.data()});
    Comparison check;
    for (size_t i = 0; i < columns.output * channels; ++i) {
      int32_t sum = weights.bias[i % channels];
      for (int tap = 0; tap < taps; ++tap) {
        const int y = (rows.output - 1) * rows.stride - rows.padding + tap / columns.kernel * rows.dilation;
        const int x =
            static_cast<int>(i / channels) * columns.stride - columns.padding + tap % columns.kernel * columns.dilation;
        const bool is_inside = y >= 0 && y < rows.input && x >= 0 && x < columns.input;
        sum += (is_inside ? image[(y * columns.input + x) * channels + i % channels] : kPadding) *
               weights.values[i % channels * taps + tap];
      }
      check(sums[i / channels * stride + i % channels], sum);
    }
  }
}

TEST_CASE("any count of bytes is repeated") {
  Random random(3);
  for (const size_t copies : {1, 2, 3, 8, 17}) {
    for (size_t count = 1; count <= 35; ++count) {
      INFO(count, " bytes, ", copies, " copies");
      const Guarded<uint8_t> from = random.bytes(count);
      const Guarded<uint8_t> to(count * copies);
      const uint8_t flip = random_flip(random);
      int8::repeat_bytes(from.data(), count, copies, flip, to.data());
      Comparison check;
      for (size_t i = 0; i < to.size(); ++i) check(to[i], from[i / copies] ^ flip);
    }
  }
}

}  // namespace
}  // namespace lanewise::kernels::tester

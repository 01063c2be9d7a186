#include <doctest/doctest.h>

#include <algorithm>

#include "kernels/f32/add_runs.h"
#include "kernels/f32/channelwise.h"
#include "kernels/f32/pool_winners.h"
#include "kernels/f32/small_gemm.h"
#include "kernels/tester.h"

using namespace lanewise::kernels;
using namespace lanewise::kernels::tester;

TEST_CASE("sum_channelwise matches a scalar loop for every count of channels and pixels") {
  Random random(0);
  Comparison check(1e-5);
  for (size_t channels = 1; channels < 37; ++channels) {
    const size_t pixels = 1 + channels % 10;
    const size_t counts[] = {random.size(0, 2), random.size(1, 3), random.size(1, 3)};
    const auto step = static_cast<ptrdiff_t>(channels);
    const Guarded<float> input = random.reals(60 * channels);
    const Guarded<float> weights = random.reals(18 * channels);
    const Guarded<float> bias = random.reals(channels);
    const Guarded<float> out(pixels * (channels + 1));
    const float* first = &input[2 * channels];
    sum_channelwise(
        {first,
         weights.data(),
         {{counts[0], 20 * step, 9 * channels}, {counts[1], 5 * step, 3 * channels}, {counts[2], -step, channels}},
         bias.data(),
         channels,
         pixels,
         2 * channels,
         out.data(),
         channels + 1,
         -1.5F,
         2});
    for (size_t pixel = 0; pixel < pixels; ++pixel) {
      CHECK(out.is_untouched(pixel * (channels + 1) + channels));
      for (size_t c = 0; c < channels; ++c) {
        double sum = bias[c];
        for (size_t tap = 0; tap < 18; ++tap) {
          if (tap / 9 >= counts[0] || tap / 3 % 3 >= counts[1] || tap % 3 >= counts[2]) continue;
          sum += input[(2 + 2 * pixel + tap / 9 * 20 + tap / 3 % 3 * 5 - tap % 3) * channels + c] *
                 weights[tap * channels + c];
        }
        check(out[pixel * (channels + 1) + c], std::clamp(sum, -1.5, 2.0));
      }
    }
  }
}

TEST_CASE("weigh_rows matches a scalar loop") {
  Random random(1);
  Comparison check(1e-5);
  for (const size_t count : {1, 32, 33, 70}) {
    const size_t room = (count + kRowStep - 1) / kRowStep * kRowStep;
    const Guarded<float> rows = random.reals(room + 9);
    const Guarded<float> out(room);
    const RowTap taps[] = {{0, 0.5F}, {9, -1}, {3, 2}};
    weigh_rows(rows.data(), taps, 3, 0.25F, -1, 2, count, out.data());
    for (size_t i = 0; i < count; ++i)
      check(out[i], std::clamp(0.25 + 0.5 * rows[i] - rows[i + 9] + 2 * rows[i + 3], -1.0, 2.0));
  }
}

TEST_CASE("add_runs overlaps its runs, and drops what falls outside") {
  Random random(2);
  Comparison check;
  for (int round = 0; round < 100; ++round) {
    const size_t length = random.size(1, 11);
    const size_t stride = random.size(1, 12);
    const int first = random.between(-25, 10);
    const Guarded<float> from = random.reals(5 * length);
    const Guarded<float> to = random.reals(20);
    std::vector<float> expected(to.begin(), to.end());
    for (size_t i = 0; i < from.size(); ++i) {
      const size_t place = first + i / length * stride + i % length;
      if (place < expected.size()) expected[place] += from[i];
    }
    add_runs(from.data(), 5, length, first, stride, to.size(), to.data());
    for (size_t i = 0; i < to.size(); ++i) check(to[i], expected[i]);
  }
}

TEST_CASE("add_rows adds rows of every length, and nothing between them") {
  Random random(6);
  Comparison check;
  for (size_t length = 1; length < 22; ++length) {
    const Guarded<float> from = random.reals(2 * (length + 1) + length);
    const Guarded<float> to = random.reals(2 * (length + 3) + length);
    std::vector<float> expected(to.begin(), to.end());
    for (size_t i = 0; i < 3 * length; ++i)
      expected[i / length * (length + 3) + i % length] += from[i / length * (length + 1) + i % length];
    add_rows(from.data(), length + 1, 3, length, to.data(), length + 3);
    for (size_t i = 0; i < to.size(); ++i) check(to[i], expected[i]);
  }
}

TEST_CASE("multiply_small matches a scalar loop") {
  Random random(3);
  Comparison check(1e-5);
  for (size_t columns = 1; columns < 10; ++columns) {
    const size_t rows = random.size(1, 4);
    const size_t depth = random.size(1, 5);
    const Guarded<float> a = random.reals(rows * depth);
    const Guarded<float> b = random.reals(3 * depth * columns);
    const Guarded<float> out(3 * rows * columns);
    multiply_small({a.data(), 0, b.data(), depth * columns, 3, rows, depth, columns, out.data()});
    for (size_t i = 0; i < out.size(); ++i) {
      double sum = 0;
      for (size_t k = 0; k < depth; ++k)
        sum += a[i / columns % rows * depth + k] * b[(i / columns / rows * depth + k) * columns + i % columns];
      check(out[i], sum);
    }
  }
}

TEST_CASE("a pool's winner is the first of its largest numbers, and never a NaN beside one") {
  Random random(4);
  Comparison check;
  for (size_t channels = 1; channels < 10; ++channels) {
    const Guarded<float> input = random.integers<float>(6 * channels, 0, 2);
    input[0] = NAN;
    const Guarded<float> out(channels);
    const Guarded<int64_t> winners(channels);
    find_pool_winners({.input = input.data(),
                       .rows = 2,
                       .row_stride = 3 * channels,
                       .columns = 3,
                       .column_stride = channels,
                       .channels = channels,
                       .out = out.data()},
                      input.data(), winners.data());
    for (size_t c = 0; c < channels; ++c) {
      size_t best = c == 0 ? channels : c;
      for (size_t at = best; at < input.size(); at += channels) best = input[at] > input[best] ? at : best;
      check(out[c], input[best]);
      check(static_cast<double>(winners[c]), static_cast<double>(best));
    }
  }
}

#include "kernels/int8/pooling.h"

#include <doctest/doctest.h>

#include "base/checked.h"
#include "kernels/int8/rounding.h"

namespace lanewise::kernels::tester {

TEST_CASE("windows of any count of byte channels give their largest values, sums and averages") {
  Random random(1);
  for (size_t channels = 1; channels <= 100; ++channels) {
    CAPTURE(channels);
    const size_t count = random.size(1, 3);
    const size_t rows = random.size(1, 3);
    const size_t columns = random.size(1, 3);
    const size_t line = (count + columns - 1) * channels;
    const Guarded<uint8_t> image = random.bytes(rows * line);
    const int8::PixelWindow window{image.data(), rows, line, columns, channels, channels, random_flip(random)};
    const Guarded<uint8_t> largest(count * channels);
    const Guarded<int32_t> sums(round_up<size_t>(channels, 16));
    const Guarded<float> averages(round_up<size_t>(channels, 4));
    int8::max_of_windows(window, count, channels, largest.data());
    int8::sum_window(window, sums.data());
    int8::average_sums(sums.data(), channels, 77, 0.3F, 9, averages.data());
    Comparison check;
    for (size_t i = 0; i < largest.size(); ++i) {
      int most = 0;
      int sum = 0;
      for (size_t tap = 0; tap < rows * columns; ++tap) {
        const int value = image[i + tap / columns * line + tap % columns * channels] ^ window.flip;
        most = std::max(most, value);
        sum += value;
      }
      check(largest[i], most ^ window.flip);
      if (i >= channels) continue;
      check(sums[i], sum);
      check(averages[i], static_cast<float>(sum - 77) * 0.3F / 9);
    }
  }
}

TEST_CASE("rows of any count of bytes give their sums, first largest values and softmax") {
  Random random(2);
  const Guarded<float> exponentials(256);
  for (size_t i = 0; i < exponentials.size(); ++i) exponentials[i] = std::exp(-0.05F * static_cast<float>(i));
  for (size_t length = 1; length <= 70; ++length) {
    CAPTURE(length);
    const size_t rows = random.size(1, 5);
    // So narrow a range has ties, and lies below the guards' bytes.
    const Guarded<uint8_t> bytes = random.integers<uint8_t>(rows * length, 0, 20);
    const uint8_t flip = random_flip(random);
    const size_t columns = std::min<size_t>(length, 16);
    const Guarded<int64_t> across(rows);
    const Guarded<int64_t> down(columns);
    const Guarded<float> shares(bytes.size());
    int8::argmax_rows(bytes.data(), rows, length, flip, across.data());
    int8::argmax_columns(bytes.end() - columns - (rows - 1) * length, rows, length, columns, flip, down.data());
    int8::softmax_rows(bytes.data(), rows, length, flip, exponentials.data(), shares.data());
    Comparison check(1e-5);
    for (size_t row = 0; row < rows; ++row) {
      const uint8_t* first = &bytes[row * length];
      check(static_cast<double>(across[row]), static_cast<double>(std::max_element(first, first + length) - first));
      int sum = 0;
      double total = 0;
      for (size_t i = 0; i < length; ++i) {
        sum += first[i] ^ flip;
        total += std::exp(0.05 * first[i]);
      }
      check(int8::sum_bytes(first, length, flip), sum);
      for (size_t i = 0; i < length; ++i) check(shares[row * length + i], std::exp(0.05 * first[i]) / total);
    }
    for (size_t c = 0; c < columns; ++c) {
      const uint8_t* top = &bytes[length - columns + c];
      size_t best = 0;
      for (size_t row = 1; row < rows; ++row) best = top[row * length] > top[best * length] ? row : best;
      check(static_cast<double>(down[c]), static_cast<double>(best));
    }
  }
}

}  // namespace lanewise::kernels::tester

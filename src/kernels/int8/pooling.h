#pragma once

#include "kernels/int8/operands.h"

// Kernels that reduce bytes. `flip` makes them unsigned.

namespace lanewise::kernels::int8 {

/// A rectangle of pixels within an image. Steps are in bytes.
struct PixelWindow {
  const uint8_t* first = nullptr;
  size_t rows = 1;
  size_t row_step = 0;
  size_t columns = 1;
  size_t column_step = 0;
  size_t channels = 0;
  uint8_t flip = 0;
};

/// The largest value of each channel, in `count` windows that lie `window_step` apart. An empty one gives the least.
void max_of_windows(const PixelWindow& window, size_t count, size_t window_step, uint8_t* output);

/// The sum of each channel, in whole sixteens.
void sum_window(const PixelWindow& window, int32_t* sums);

int32_t sum_bytes(const uint8_t* from, size_t count, uint8_t flip);

/// reals = float(sums - offset) * scale / divisor, in whole fours.
void average_sums(const int32_t* sums, size_t count, int32_t offset, float scale, float divisor, float* reals);

/// The position of the first largest value in each row. A `flip` of all the other bits finds the smallest.
void argmax_rows(const uint8_t* from, size_t rows, size_t length, uint8_t flip, int64_t* positions);

/// The same down each of up to sixteen columns, whose rows lie `stride` apart.
void argmax_columns(const uint8_t* from, size_t length, size_t stride, size_t columns, uint8_t flip,
                    int64_t* positions);

/// Softmax of each row, where `exponentials` has an entry for each distance below the row's largest value.
void softmax_rows(const uint8_t* from, size_t rows, size_t length, uint8_t flip, const float* exponentials,
                  float* probabilities);

}  // namespace lanewise::kernels::int8

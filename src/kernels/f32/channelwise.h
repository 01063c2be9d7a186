#pragma once

#include <cmath>
#include <cstddef>

// Convolutions in which each output has one input channel or very few. Distances are in floats.

namespace lanewise::kernels {

/// The taps that a window has along one axis.
struct TapLoop {
  size_t count = 1;
  ptrdiff_t input_step = 0;
  size_t weight_step = 0;
};

/// Output pixels whose windows meet the same taps: out[c] = clamp(bias[c] + the sum of input[c] * weights[c]).
struct ChannelwiseRun {
  /// Of the first pixel's first tap.
  const float* input = nullptr;
  const float* weights = nullptr;
  /// Outermost first. If any has no taps, the first has none.
  TapLoop loops[3];
  const float* bias = nullptr;
  size_t channels = 0;
  size_t pixels = 0;
  size_t input_step = 0;
  float* out = nullptr;
  size_t output_step = 0;
  float min = -INFINITY;
  float max = INFINITY;
};

void sum_channelwise(const ChannelwiseRun& run);

struct RowTap {
  size_t offset;
  float weight;
};

/// `weigh_rows` reads and writes whole multiples of this.
inline constexpr size_t kRowStep = 32;

/// out[i] = clamp(bias + the sum of each tap's weight times rows[offset + i]), for i < count.
void weigh_rows(const float* rows, const RowTap* taps, size_t tap_count, float bias, float min, float max, size_t count,
                float* out);

}  // namespace lanewise::kernels

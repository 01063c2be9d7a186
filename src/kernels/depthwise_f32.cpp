#include "kernels/depthwise_f32.h"

#include <algorithm>

#include "kernels/vector.h"

namespace lanewise::kernels {
namespace {

/// `Pixels` neighbouring outputs stay in registers while each kernel row passes over them, so that an input is
/// loaded once for all the taps of a row that use it.
template <int Width, int Stride, int Vectors>
struct Sliding {
  static constexpr int kPixels = Width <= 5 ? 8 : 6;
  static constexpr int kColumns = (kPixels - 1) * Stride + Width;
  static constexpr size_t kLanes = size_t{4} * Vectors;
  using Sums = F32x4[kPixels][Vectors];

  /// At an edge, only the columns whose bits are set in `present` exist.
  template <bool AtEdge>
  LANEWISE_INLINE static void add_row(Sums& sums, const float* input, size_t step, const float* weights,
                                      uint32_t present) {
    F32x4 taps[Width][Vectors];
    LANEWISE_UNROLLED for (int k = 0; k < Width; ++k) {
      LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) taps[k][v] = load(weights + k * kLanes + 4 * v);
    }
    LANEWISE_UNROLLED for (int column = 0; column < kColumns; ++column) {
      if (AtEdge && (present & 1U << column) == 0) continue;
      pin(input);
      F32x4 values[Vectors];
      LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) values[v] = load(input + 4 * v);
      LANEWISE_UNROLLED for (int x = 0; x < kPixels; ++x) {
        const int k = column - x * Stride;
        if (k < 0 || k >= Width) continue;
        LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) {
          sums[x][v] = multiply_add(values[v], taps[k][v], sums[x][v]);
          pin(sums[x][v]);
        }
      }
      input = moved(input, static_cast<ptrdiff_t>(step));
    }
  }

  template <bool AtEdge>
  LANEWISE_INLINE static void store_sums(Sums& sums, const DepthwiseLine& line, float* out, size_t count) {
    if (line.min != -INFINITY) {
      const F32x4 min(line.min);
      LANEWISE_UNROLLED for (int x = 0; x < kPixels; ++x) {
        LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) sums[x][v] = at_least(sums[x][v], min);
      }
    }
    if (line.max != INFINITY) {
      const F32x4 max(line.max);
      LANEWISE_UNROLLED for (int x = 0; x < kPixels; ++x) {
        LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) sums[x][v] = at_most(sums[x][v], max);
      }
    }
    const size_t step = line.output_step;
    LANEWISE_UNROLLED for (int x = 0; x < kPixels; ++x, out += step) {
      if (AtEdge && x > 0 && static_cast<size_t>(x) >= count) return;
      pin(out);
      LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) store(out + 4 * v, sums[x][v]);
    }
  }

  /// All the channels of `count` pixels. `input` is the first column that exists.
  template <bool AtEdge>
  static void block(const DepthwiseLine& line, const float* input, float* out, size_t count, uint32_t present) {
    const size_t step = line.input_step * sizeof(float);
    const size_t group_floats = (line.kernel_height * Width + 1) * kLanes;
    const size_t skipped = (line.first_row * Width + 1) * kLanes;
    const size_t used = line.row_count * Width * kLanes;
    const size_t last_channel = line.channels - kLanes;
    const float* group = line.packed;
    LANEWISE_ROLLED for (size_t channel = 0;; channel = std::min(channel + kLanes, last_channel), group += group_floats) {
      Sums sums;
      pin(group);
      LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) {
        const F32x4 bias = load(group + 4 * v);
        LANEWISE_UNROLLED for (int x = 0; x < kPixels; ++x) sums[x][v] = bias;
      }
      const float* row = input + channel;
      const float* weights = group + skipped;
      const float* end = weights + used;
      LANEWISE_ROLLED do {
        pin(weights);
        pin(present);
        add_row<AtEdge>(sums, row, step, weights, present);
        row += line.line_stride;
        weights += Width * kLanes;
      }
      while (weights != end);
      store_sums<AtEdge>(sums, line, out + channel, count);
      if (channel == last_channel) return;
    }
  }

  static void run(const DepthwiseLine& line) {
    // Through pointers, so that each gets the registers to itself.
    static const volatile auto inner = block<false>;
    static const volatile auto edge = block<true>;
    LANEWISE_ROLLED for (size_t x = 0; x < line.output_width; x += kPixels) {
      const size_t count = std::min<size_t>(line.output_width - x, kPixels);
      const ptrdiff_t origin = static_cast<ptrdiff_t>(x * Stride) - line.padding;
      const auto needed = static_cast<ptrdiff_t>((count - 1) * Stride + Width);
      const ptrdiff_t first = std::clamp<ptrdiff_t>(-origin, 0, needed);
      const ptrdiff_t last = std::clamp<ptrdiff_t>(static_cast<ptrdiff_t>(line.input_width) - origin, first, needed);
      const float* input = first < last ? line.input + (origin + first) * line.input_step : line.input;
      (last - first == kColumns ? inner : edge)(line, input, line.out + x * line.output_step, count,
                                                (1U << last) - (1U << first));
    }
  }
};

template <int Width, int Stride>
DepthwiseFunction sliding_with_lanes(size_t lanes) {
  return lanes == 8 ? Sliding<Width, Stride, 2>::run : Sliding<Width, Stride, 1>::run;
}

}  // namespace

void pack_depthwise(const float* weights, const float* bias, size_t channels, size_t taps, size_t lanes, float* packed) {
  LANEWISE_ROLLED for (size_t start = 0; start < channels; start += lanes, packed += (taps + 1) * lanes) {
    LANEWISE_ROLLED for (size_t lane = 0; lane < lanes; ++lane) {
      const size_t channel = std::min(start, channels - lanes) + lane;
      packed[lane] = bias ? bias[channel] : 0;
      LANEWISE_ROLLED for (size_t tap = 0; tap < taps; ++tap) {
        packed[(tap + 1) * lanes + lane] = weights[channel * taps + tap];
      }
    }
  }
}

DepthwiseFunction sliding_depthwise(size_t kernel_width, size_t stride, size_t lanes) {
  if (stride > 2) return nullptr;
  if (kernel_width == 3) return stride == 1 ? sliding_with_lanes<3, 1>(lanes) : sliding_with_lanes<3, 2>(lanes);
  if (kernel_width == 5) return stride == 1 ? sliding_with_lanes<5, 1>(lanes) : sliding_with_lanes<5, 2>(lanes);
  if (lanes != 4 || stride != 1) return nullptr;
  return kernel_width == 7 ? Sliding<7, 1, 1>::run : kernel_width == 1 ? Sliding<1, 1, 1>::run : nullptr;
}

void depthwise_by_pixel(const DepthwiseLine& line) {
  const size_t group_floats = (line.kernel_height * line.kernel_width + 1) * 4;
  const auto dilation = static_cast<int64_t>(line.dilation);
  const size_t tap_step = line.dilation * line.input_step;
  LANEWISE_ROLLED for (size_t x = 0; x < line.output_width; ++x) {
    const int64_t origin = static_cast<int64_t>(x * line.stride) - line.padding;
    const int64_t first = origin < 0 ? (dilation - 1 - origin) / dilation : 0;
    const int64_t last = std::min((static_cast<int64_t>(line.input_width) - origin + dilation - 1) / dilation,
                                  static_cast<int64_t>(line.kernel_width));
    const auto taps = static_cast<size_t>(std::max<int64_t>(last - first, 0));
    const size_t offset = taps > 0 ? static_cast<size_t>(origin + first * dilation) * line.input_step : 0;
    LANEWISE_ROLLED for (size_t start = 0; start < line.channels; start += 4) {
      const size_t channel = std::min(start, line.channels - 4);
      const float* group = line.packed + start / 4 * group_floats;
      F32x4 sum = load(group);
      LANEWISE_ROLLED for (size_t row = 0; row < line.row_count; ++row) {
        const float* input = line.input + row * line.line_stride + offset + channel;
        const size_t tap = (line.first_row + row) * line.kernel_width + static_cast<size_t>(first) + 1;
        // A sum for each row, so that the rows do not wait on each other.
        F32x4 row_sum(0);
        LANEWISE_ROLLED for (size_t k = 0; k < taps; ++k) {
          row_sum = multiply_add(load(input + k * tap_step), load(group + (tap + k) * 4), row_sum);
        }
        sum += row_sum;
      }
      store(line.out + x * line.output_step + channel, clamp(sum, F32x4(line.min), F32x4(line.max)));
    }
  }
}

}  // namespace lanewise::kernels

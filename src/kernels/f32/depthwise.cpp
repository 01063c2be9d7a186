#include "kernels/f32/depthwise.h"

#include <algorithm>

#include "kernels/vector.h"

namespace lanewise::kernels {
namespace {

constexpr size_t kGroup = 8;

/// The packed bias of the vector that holds the channels from `start` on.
LANEWISE_INLINE size_t packed_offset(size_t start, size_t taps) {
  return start / kGroup * (taps + 1) * kGroup + start % kGroup;
}

/// `Pixels` neighbouring outputs stay in registers while each kernel row passes over them, so that an input is
/// loaded once for all the taps of a row that use it.
template <int Width, int Stride, int Vectors>
struct Block {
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
      LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) taps[k][v] = load(weights + k * kGroup + 4 * v);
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

  /// The channels from `start` to `end` of `count` pixels. `input` is the first column that exists.
  template <bool AtEdge>
  static void run(const DepthwiseLine& line, const float* input, float* out, size_t count, uint32_t present,
                  size_t start, size_t end) {
    const size_t step = line.input_step * sizeof(float);
    const size_t skipped = (line.first_row * Width + 1) * kGroup;
    const size_t used = line.row_count * Width * kGroup;
    LANEWISE_ROLLED for (; start < end; start += kLanes) {
      const size_t channel = std::min(start, end - kLanes);
      const float* group = line.packed + packed_offset(start, line.kernel_height * Width);
      Sums sums;
      pin(group);
      LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) {
        const F32x4 bias = load(group + 4 * v);
        LANEWISE_UNROLLED for (int x = 0; x < kPixels; ++x) sums[x][v] = bias;
      }
      const float* row = input + channel;
      const float* weights = group + skipped;
      const float* last = weights + used;
      LANEWISE_ROLLED do {
        pin(weights);
        pin(present);
        add_row<AtEdge>(sums, row, step, weights, present);
        row += line.line_stride;
        weights += Width * kGroup;
      }
      while (weights != last);
      store_sums<AtEdge>(sums, line, out + channel, count);
    }
  }
};

using BlockFunction = void (*)(const DepthwiseLine&, const float*, float*, size_t, uint32_t, size_t, size_t);

template <int Width, int Stride>
void slide(const DepthwiseLine& line) {
  using Narrow = Block<Width, Stride, 1>;
  using Wide = Block<Width, Stride, 2>;
  // Called through pointers, so that each gets the registers to itself. By whether it is at an edge.
  static constexpr BlockFunction kNarrow[] = {Narrow::template run<false>, Narrow::template run<true>};
  static constexpr BlockFunction kWide[] = {Wide::template run<false>, Wide::template run<true>};
  const size_t wide_channels = line.wide ? line.channels / kGroup * kGroup : 0;
  LANEWISE_ROLLED for (size_t x = 0; x < line.output_width; x += Narrow::kPixels) {
    const size_t count = std::min<size_t>(line.output_width - x, Narrow::kPixels);
    const ptrdiff_t origin = static_cast<ptrdiff_t>(x * Stride) - line.padding;
    const auto needed = static_cast<ptrdiff_t>((count - 1) * Stride + Width);
    const ptrdiff_t first = std::clamp<ptrdiff_t>(-origin, 0, needed);
    const ptrdiff_t last = std::clamp<ptrdiff_t>(static_cast<ptrdiff_t>(line.input_width) - origin, first, needed);
    const float* input = first < last ? line.input + (origin + first) * line.input_step : line.input;
    float* out = line.out + x * line.output_step;
    const uint32_t present = (1U << last) - (1U << first);
    size_t at_edge = last - first < Narrow::kColumns ? 1 : 0;
    pin(at_edge);
    if (wide_channels > 0) kWide[at_edge](line, input, out, count, present, 0, wide_channels);
    if (wide_channels < line.channels) kNarrow[at_edge](line, input, out, count, present, wide_channels, line.channels);
  }
}

}  // namespace

void pack_depthwise(const float* weights, const float* bias, size_t channels, size_t taps, float* packed) {
  LANEWISE_ROLLED for (size_t start = 0; start < channels; start += 4) {
    float* vector = packed + packed_offset(start, taps);
    LANEWISE_ROLLED for (size_t lane = 0; lane < 4; ++lane) {
      const size_t channel = std::min(start, channels - 4) + lane;
      vector[lane] = bias ? bias[channel] : 0;
      LANEWISE_ROLLED for (size_t tap = 0; tap < taps; ++tap) {
        vector[(tap + 1) * kGroup + lane] = weights[channel * taps + tap];
      }
    }
  }
}

DepthwiseFunction sliding_depthwise(size_t kernel_width, size_t stride) {
  if (stride > 2) return nullptr;
  if (kernel_width == 3) return stride == 1 ? slide<3, 1> : slide<3, 2>;
  if (kernel_width == 5) return stride == 1 ? slide<5, 1> : slide<5, 2>;
  if (stride != 1) return nullptr;
  return kernel_width == 7 ? slide<7, 1> : kernel_width == 1 ? slide<1, 1> : nullptr;
}

}  // namespace lanewise::kernels

#include "kernels/f32/channelwise.h"

#include "base/interrupt.h"
#include "kernels/vector.h"

namespace lanewise::kernels {
namespace {

/// `Vectors` of channels from `channel` on, of `Pixels` pixels. Only a lone vector may be cut short.
template <int Pixels, int Vectors>
void sum_block(const ChannelwiseRun& run, size_t pixel, size_t channel) {
  F32x4 sums[Pixels][Vectors];
  LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) {
    LANEWISE_UNROLLED for (int p = 0; p < Pixels; ++p) sums[p][v] = load(run.bias + channel + 4 * v);
  }
  const auto& [planes, rows, columns] = run.loops;
  const auto step = static_cast<ptrdiff_t>(run.input_step * sizeof(float));
  const ptrdiff_t input_step = columns.input_step;
  const size_t weight_step = columns.weight_step;
  LANEWISE_ROLLED for (size_t z = 0; z < planes.count; ++z) {
    const float* line = run.input + pixel * run.input_step + channel + static_cast<ptrdiff_t>(z) * planes.input_step;
    const float* line_weights = run.weights + channel + z * planes.weight_step;
    LANEWISE_ROLLED for (size_t y = rows.count; y > 0; --y, line += rows.input_step, line_weights += rows.weight_step) {
      const float* input = line;
      const float* weights = line_weights;
      size_t left = columns.count;
      LANEWISE_ROLLED do {
        pin(weights);
        const float* at = input;
        LANEWISE_UNROLLED for (int p = 0; p < Pixels; ++p, at = moved(at, step)) {
          pin(at);
          LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) {
            sums[p][v] = multiply_add(load(at + 4 * v), load(weights + 4 * v), sums[p][v]);
          }
        }
        input += input_step;
        weights += weight_step;
      }
      while (--left > 0);
    }
  }
  float* out = run.out + pixel * run.output_step + channel;
  LANEWISE_UNROLLED for (int p = 0; p < Pixels; ++p, out += run.output_step) {
    LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) {
      store_first(out + 4 * v, clamp(sums[p][v], F32x4(run.min), F32x4(run.max)),
                  Vectors == 1 ? run.channels - channel : 4);
    }
  }
}

struct Block {
  size_t pixels;
  size_t channels;
  void (*sum)(const ChannelwiseRun&, size_t pixel, size_t channel);
};

}  // namespace

void sum_channelwise(const ChannelwiseRun& run) {
  // Called through pointers, so that each gets the registers to itself. The widest that fits is taken.
  static constexpr Block kOfFour[] = {{4, 8, sum_block<4, 2>}, {4, 1, sum_block<4, 1>}};
  static constexpr Block kOfOne[] = {{1, 16, sum_block<1, 4>}, {1, 1, sum_block<1, 1>}};
  const size_t taps = run.loops[0].count * run.loops[1].count * run.loops[2].count;
  LANEWISE_ROLLED for (size_t pixel = 0; pixel < run.pixels;) {
    const Block* block = run.pixels - pixel >= 4 ? kOfFour : kOfOne;
    count_steps(taps * (run.channels / 16 + 1));
    LANEWISE_ROLLED for (size_t channel = 0; channel < run.channels; channel += (block->channels + 3) / 4 * 4) {
      if (run.channels - channel < block->channels) ++block;
      block->sum(run, pixel, channel);
    }
    pixel += block->pixels;
  }
}

void weigh_rows(const float* rows, const RowTap* taps, size_t tap_count, float bias, float min, float max, size_t count,
                float* out) {
  constexpr int kVectors = kRowStep / 4;
  LANEWISE_ROLLED for (size_t first = 0; first < count; first += kRowStep, rows += kRowStep, out += kRowStep) {
    F32x4 sums[kVectors];
    LANEWISE_UNROLLED for (F32x4& sum : sums) sum = F32x4(bias);
    LANEWISE_ROLLED for (const RowTap* tap = taps; tap < taps + tap_count; ++tap) {
      const float* row = rows + tap->offset;
      pin(row);
      const F32x4 weight(tap->weight);
      LANEWISE_UNROLLED for (int v = 0; v < kVectors; ++v) sums[v] = multiply_add(load(row + 4 * v), weight, sums[v]);
    }
    pin(out);
    LANEWISE_UNROLLED for (int v = 0; v < kVectors; ++v) store(out + 4 * v, clamp(sums[v], F32x4(min), F32x4(max)));
  }
}

}  // namespace lanewise::kernels

#include "kernels/f32/winograd.h"

#include <algorithm>

#include "kernels/vector.h"

namespace lanewise::kernels {
namespace {

/// The transforms go down the columns and then along the rows, through a buffer of this many channels.
constexpr size_t kChunk = 64;
constexpr size_t kMaxSpan = 8;
/// A little more than a row of the buffer, which keeps its rows out of each other's cache sets.
constexpr size_t kRowStride = kMaxSpan * kChunk + 16;
alignas(64) constexpr float kZeros[kChunk] = {};

LANEWISE_INLINE F32x4 plus(F32x4 sum, F32x4 factor, F32x4 x) { return multiply_add(x, factor, sum); }

template <float Point>
LANEWISE_INLINE F32x4 power_of(size_t exponent) {
  if (exponent == 4) return splat<Point * Point * Point * Point>();
  return exponent == 1 ? splat<Point>() : exponent == 2 ? splat<Point * Point>() : splat<Point * Point * Point>();
}

template <size_t Span, class Read, class Write>
LANEWISE_INLINE void transform_inputs(const Read& d, const Write& write) {
  const auto write_pair = [&](size_t point, F32x4 even, F32x4 odd) {
    write(point, even + odd);
    write(point + 1, even - odd);
  };
  if constexpr (Span == 1) {
    write(0, d(0));
  } else if constexpr (Span == 4) {
    const F32x4 d1 = d(1);
    const F32x4 d2 = d(2);
    write(0, d(0) - d2);
    write_pair(1, d2, d1);
    write(3, d(3) - d1);
  } else if constexpr (Span == 6) {
    const F32x4 d1 = d(1);
    const F32x4 d2 = d(2);
    const F32x4 d3 = d(3);
    const F32x4 d4 = d(4);
    const F32x4 even = d4 - d2;
    const F32x4 odd = d3 - d1;
    write(0, plus(even, splat<-4.0F>(), d2 - d(0)));
    write_pair(1, plus(d4, splat<-4.0F>(), d2), plus(d3, splat<-4.0F>(), d1));
    write_pair(3, even, odd + odd);
    write(5, plus(d(5) - d3, splat<-4.0F>(), odd));
  } else {
    const F32x4 d1 = d(1);
    const F32x4 d2 = d(2);
    const F32x4 d3 = d(3);
    const F32x4 d4 = d(4);
    const F32x4 d5 = d(5);
    const F32x4 d6 = d(6);
    write(0, plus(d(0) - d6, splat<5.25F>(), d4 - d2));
    write_pair(1, plus(d2 + d6, splat<-4.25F>(), d4), plus(d1 + d5, splat<-4.25F>(), d3));
    write_pair(3, plus(plus(d6, splat<0.25F>(), d2), splat<-1.25F>(), d4),
               plus(plus(d5 + d5, splat<0.5F>(), d1), splat<-2.5F>(), d3));
    write_pair(5, plus(plus(d6, splat<4.0F>(), d2), splat<-5.0F>(), d4),
               plus(plus(d1 + d1, splat<0.5F>(), d5), splat<-2.5F>(), d3));
    write(7, plus(d(7) - d1, splat<5.25F>(), d3 - d5));
  }
}

/// Output j is the sum of each point's product times the point to the power j; the last also gets infinity's.
template <size_t Span, size_t Tile, class Read, class Write>
LANEWISE_INLINE void transform_outputs(const Read& m, const Write& write) {
  if constexpr (Span == 1) {
    write(0, m(0));
  } else {
    constexpr size_t kPairs = Span / 2 - 1;
    F32x4 by_parity[2][kPairs];
    LANEWISE_UNROLLED for (size_t pair = 0; pair < kPairs; ++pair) {
      const F32x4 positive = m(2 * pair + 1);
      const F32x4 negative = m(2 * pair + 2);
      by_parity[0][pair] = positive + negative;
      by_parity[1][pair] = positive - negative;
    }
    LANEWISE_UNROLLED for (size_t j = 0; j < Tile; ++j) {
      F32x4 sum = by_parity[j % 2][0];
      LANEWISE_UNROLLED for (size_t pair = 1; pair < kPairs; ++pair) {
        const F32x4 term = by_parity[j % 2][pair];
        sum = j == 0 ? sum + term : multiply_add(term, pair == 1 ? power_of<2.0F>(j) : power_of<0.5F>(j), sum);
      }
      write(j, j == 0 ? sum + m(0) : j == Tile - 1 ? sum + m(Span - 1) : sum);
    }
  }
}

/// Lanes past the last channel have no importance, and may hold anything.
LANEWISE_INLINE F32x4 add_energy(F32x4 energy, F32x4 squares, F32x4 importances) {
  return multiply_add(squares & xsimd::bitwise_cast(importances > F32x4(0.0F)), importances, energy);
}

/// The four stages. Each takes the `count` channels from `first` on.
template <size_t Tile, size_t Taps>
struct Stages {
  static constexpr size_t kSpan = Tile + Taps - 1;

  static float input_columns(const WinogradInput& input, size_t columns, size_t first, size_t count, float* halfway) {
    const float* importances = input.importances + first;
    F32x4 energy(0.0F);
    LANEWISE_ROLLED for (ptrdiff_t x = input.x; columns > 0; --columns, x += input.x_step, halfway += kChunk) {
      const float* sources[kSpan];
      LANEWISE_UNROLLED for (size_t row = 0; row < kSpan; ++row) {
        const ptrdiff_t y = input.y + static_cast<ptrdiff_t>(row) * input.y_step;
        const bool is_inside = x >= 0 && x < input.width && y >= 0 && y < input.height;
        sources[row] = is_inside ? input.image + (y * input.width + x) * input.channels + first : kZeros;
      }
      float* to = halfway;
      LANEWISE_ROLLED for (size_t c = 0; c < count; c += 4, to += 4) {
        pin(to);
        F32x4 inputs[kSpan];
        F32x4 squares;
        LANEWISE_UNROLLED for (size_t row = 0; row < kSpan; ++row) {
          inputs[row] = load(sources[row] + c);
          squares = row == 0 ? inputs[row] * inputs[row] : multiply_add(inputs[row], inputs[row], squares);
        }
        pin(energy = add_energy(energy, squares, load(importances + c)));
        transform_inputs<kSpan>([&](size_t row) { return inputs[row]; },
                                [&](size_t row, F32x4 value) { store(to + row * kRowStride, value); });
      }
    }
    return xsimd::reduce_add(energy);
  }

  static void input_rows(const WinogradInput& input, size_t rows, size_t first, size_t count, const float* halfway) {
    const size_t stride = input.point_stride;
    LANEWISE_ROLLED for (size_t row = 0; row < rows; ++row) {
      const float* from = halfway + row * kRowStride;
      float* to = input.points + row * kSpan * stride + first;
      LANEWISE_ROLLED for (size_t c = 0; c < count; c += 4, from += 4, to += 4) {
        pin(from);
        transform_inputs<kSpan>([&](size_t column) { return load(from + column * kChunk); },
                                [&](size_t column, F32x4 value) { store(to + column * stride, value); });
      }
    }
  }

  static void output_columns(const WinogradOutput& output, size_t columns, size_t first, size_t count, float* halfway) {
    const size_t row_stride = columns * output.point_stride;
    LANEWISE_ROLLED for (size_t column = 0; column < columns; ++column) {
      const float* from = output.points + column * output.point_stride + first;
      float* to = halfway + column * kChunk;
      LANEWISE_ROLLED for (size_t c = 0; c < count; c += 4, from += 4, to += 4) {
        pin(to);
        transform_outputs<kSpan, Tile>([&](size_t row) { return load(from + row * row_stride); },
                                       [&](size_t row, F32x4 value) { store(to + row * kRowStride, value); });
      }
    }
  }

  template <bool Whole>
  static void output_rows(const WinogradOutput& output, size_t rows, size_t first, size_t count, const float* halfway) {
    const F32x4 min(output.min);
    const F32x4 max(output.max);
    const size_t step = output.pixel_stride;
    const size_t columns = output.columns;
    const float* residual = output.residual;
    float* out = output.out;
    LANEWISE_ROLLED for (size_t row = 0; row < rows; ++row, first += output.line_stride) {
      const float* from = halfway + row * kRowStride;
      LANEWISE_ROLLED for (size_t c = 0; c < count; c += 4, from += 4) {
        pin(from);
        transform_outputs<kSpan, Tile>([&](size_t column) { return load(from + column * kChunk); },
                                       [&](size_t x, F32x4 value) {
                                         if (!Whole && x >= columns) return;
                                         const size_t at = first + x * step + c;
                                         if (residual) value += load(residual + at);
                                         store_first(out + at, clamp(value, min, max), Whole ? 4 : count - c);
                                       });
      }
    }
  }
};

struct StageTable {
  decltype(&Stages<1, 1>::input_columns) input_columns;
  decltype(&Stages<1, 1>::input_rows) input_rows;
  decltype(&Stages<1, 1>::output_columns) output_columns;
  decltype(&Stages<1, 1>::output_rows<true>) whole_output_rows;
  decltype(whole_output_rows) cut_output_rows;
};

template <size_t Tile, size_t Taps, class Of = Stages<Tile, Taps>>
constexpr StageTable kTable{Of::input_columns, Of::input_rows, Of::output_columns, Of::template output_rows<true>,
                            Of::template output_rows<false>};

const StageTable& stages_of(const WinogradAxis& axis) {
  static constexpr StageTable kTables[] = {kTable<1, 1>, kTable<2, 3>, kTable<4, 3>,
                                           kTable<2, 5>, kTable<4, 5>, kTable<5, 4>};
  return kTables[axis.taps == 1 ? 0 : axis.taps == 4 ? 5 : axis.taps - 3 + axis.tile / 2];
}

}  // namespace

float pixel_energy(const float* pixel, const float* importances, size_t channels) {
  F32x4 energy(0.0F);
  LANEWISE_ROLLED for (size_t c = 0; c < channels; c += 4) {
    const F32x4 values = load(pixel + c);
    energy = add_energy(energy, values * values, load(importances + c));
  }
  return xsimd::reduce_add(energy);
}

float transform_winograd_input(const WinogradScheme& scheme, const WinogradInput& input) {
  alignas(64) float halfway[kMaxSpan * kRowStride];
  float energy = 0;
  LANEWISE_ROLLED for (size_t first = 0; first < input.channels; first += kChunk) {
    const size_t count = std::min(kChunk, input.channels - first);
    energy += stages_of(scheme.y).input_columns(input, scheme.x.span(), first, count, halfway);
    stages_of(scheme.x).input_rows(input, scheme.y.span(), first, count, halfway);
  }
  return energy;
}

void transform_winograd_output(const WinogradScheme& scheme, const WinogradOutput& output) {
  alignas(64) float halfway[kMaxSpan * kRowStride];
  const StageTable& along_x = stages_of(scheme.x);
  LANEWISE_ROLLED for (size_t first = 0; first < output.channels; first += kChunk) {
    const size_t count = std::min(kChunk, output.channels - first);
    const bool is_whole = output.columns == scheme.x.tile && count % 4 == 0;
    stages_of(scheme.y).output_columns(output, scheme.x.span(), first, count, halfway);
    (is_whole ? along_x.whole_output_rows : along_x.cut_output_rows)(output, output.rows, first, count, halfway);
  }
}

}  // namespace lanewise::kernels

#include "kernels/winograd_f32.h"

#include <algorithm>

#include "kernels/product_f32.h"
#include "kernels/vector.h"

namespace lanewise::kernels {
namespace {

/// The weights of this point reach every output of the tile unscaled, so it carries the bias.
constexpr size_t kBiasPoint = kWinogradSpan + 1;
/// The transforms go down the columns and then along the rows, through a buffer of this many channels.
constexpr size_t kChunk = 64;

LANEWISE_INLINE void transform_taps(F32x4 g0, F32x4 g1, F32x4 g2, F32x4 (&out)[6]) {
  const F32x4 near = (g0 + g2) * F32x4(-1.0F / 6);
  const F32x4 far = multiply_add(g0, F32x4(1.0F / 24), g2 * F32x4(1.0F / 6));
  out[0] = g0 * F32x4(0.25F);
  out[1] = multiply_add(g1, F32x4(-1.0F / 6), near);
  out[2] = multiply_add(g1, F32x4(1.0F / 6), near);
  out[3] = multiply_add(g1, F32x4(1.0F / 12), far);
  out[4] = multiply_add(g1, F32x4(-1.0F / 12), far);
  out[5] = g2;
}

/// Transforms one panel of each of the nine taps, `count` floats each, into one of each point.
void transform_panels(const float* taps, size_t count, float* points, size_t point_stride) {
  // A row of points at a time: writing all 36 at once would be more streams than the cache follows.
  LANEWISE_ROLLED for (size_t row = 0; row < kWinogradSpan; ++row, points += kWinogradSpan * point_stride) {
    constexpr float kFactors[6][3] = {{0.25F, 0, 0},
                                      {-1.0F / 6, -1.0F / 6, -1.0F / 6},
                                      {-1.0F / 6, 1.0F / 6, -1.0F / 6},
                                      {1.0F / 24, 1.0F / 12, 1.0F / 6},
                                      {1.0F / 24, -1.0F / 12, 1.0F / 6},
                                      {0, 0, 1}};
    const auto column = [&](const float* at) {
      const F32x4 top = load(at) * F32x4(kFactors[row][0]);
      const F32x4 middle = multiply_add(load(at + 3 * count), F32x4(kFactors[row][1]), top);
      return multiply_add(load(at + 6 * count), F32x4(kFactors[row][2]), middle);
    };
    LANEWISE_ROLLED for (size_t i = 0; i < count; i += 4) {
      F32x4 results[6];
      transform_taps(column(taps + i), column(taps + count + i), column(taps + 2 * count + i), results);
      LANEWISE_UNROLLED for (size_t k = 0; k < 6; ++k) store(points + k * point_stride + i, results[k]);
    }
  }
}

/// Called through a pointer, so that V8 can optimise it in the middle of a large layer.
void (*const volatile transform_panels_of_taps)(const float*, size_t, float*, size_t) = transform_panels;

template <class Read, class Write>
LANEWISE_INLINE void transform_inputs(const Read& read, const Write& write) {
  const F32x4 four(4.0F);
  const F32x4 d1 = read(1);
  const F32x4 d2 = read(2);
  const F32x4 d3 = read(3);
  const F32x4 d4 = read(4);
  const F32x4 far_even = d4 - d2;
  const F32x4 far_odd = d3 - d1;
  write(0, multiply_add(read(0) - d2, four, far_even));
  const F32x4 near_even = d4 - d2 * four;
  const F32x4 near_odd = d3 - d1 * four;
  write(1, near_even + near_odd);
  write(2, near_even - near_odd);
  write(3, far_even + (far_odd + far_odd));
  write(4, far_even - (far_odd + far_odd));
  write(5, (read(5) - d3) - far_odd * four);
}

template <class Read, class Write>
LANEWISE_INLINE void transform_outputs(const Read& read, const Write& write) {
  const F32x4 m1 = read(1);
  const F32x4 m2 = read(2);
  const F32x4 m3 = read(3);
  const F32x4 m4 = read(4);
  const F32x4 near_sum = m1 + m2;
  const F32x4 near_difference = m1 - m2;
  const F32x4 far_sum = m3 + m4;
  const F32x4 far_difference = m3 - m4;
  write(0, read(0) + near_sum + far_sum);
  write(1, multiply_add(far_difference, F32x4(2.0F), near_difference));
  write(2, multiply_add(far_sum, F32x4(4.0F), near_sum));
  write(3, multiply_add(far_difference, F32x4(8.0F), near_difference) + read(5));
}

template <bool Whole>
void transform_output_row(const WinogradOutput& o, const float* halfway, size_t offset, size_t count) {
  const F32x4 min(o.min);
  const F32x4 max(o.max);
  const size_t step = o.channels;
  const size_t columns = o.columns;
  const float* residual = o.residual;
  float* out = o.out;
  LANEWISE_ROLLED for (size_t c = 0; c < count; c += 4, halfway += 4) {
    pin(halfway);
    transform_outputs([&](size_t k) { return load(halfway + k * kChunk); },
                      [&](size_t x, F32x4 value) {
                        if (!Whole && x >= columns) return;
                        const size_t at = offset + x * step + c;
                        if (residual) value += load(residual + at);
                        store_first(out + at, clamp(value, min, max), Whole ? 4 : count - c);
                      });
  }
}

}  // namespace

void pack_winograd(const float* weights, const float* bias, size_t inputs, size_t outputs, float* packed,
                   size_t matrix_stride, float* scratch) {
  for (size_t column = 0; column < outputs;) {
    const size_t width = panel_width(column, outputs);
    const size_t used = std::min(width, outputs - column);
    const size_t count = (inputs + 1) * width;
    LANEWISE_ROLLED for (size_t tap = 0; tap < 9; ++tap) {
      pack_matrix({weights + (column * 9 + tap) * inputs, inputs, used, 1, 9 * inputs}, nullptr, scratch + tap * count);
    }
    transform_panels_of_taps(scratch, count, packed, matrix_stride);
    if (bias) std::copy_n(bias + column, used, packed + kBiasPoint * matrix_stride);
    packed += count;
    column += width;
  }
}

void transform_winograd_input(const WinogradInput& input) {
  alignas(64) float halfway[kWinogradPoints * kChunk];
  LANEWISE_ROLLED for (size_t first = 0; first < input.channels; first += kChunk) {
    const size_t count = std::min(kChunk, input.channels - first);
    LANEWISE_ROLLED for (ptrdiff_t column = 0; column < 6; ++column) {
      const ptrdiff_t x = input.x + column;
      const float* sources[6];
      LANEWISE_UNROLLED for (ptrdiff_t row = 0; row < 6; ++row) {
        const ptrdiff_t y = input.y + row;
        const bool is_inside = x >= 0 && x < input.width && y >= 0 && y < input.height;
        sources[row] = is_inside ? input.image + (y * input.width + x) * input.channels + first : input.zeros;
      }
      float* to = halfway + column * kChunk;
      LANEWISE_ROLLED for (size_t c = 0; c < count; c += 4, to += 4) {
        pin(to);
        transform_inputs([&](size_t row) { return load(sources[row] + c); },
                         [&](size_t row, F32x4 value) { store(to + row * 6 * kChunk, value); });
      }
    }
    const size_t stride = input.point_stride;
    LANEWISE_ROLLED for (size_t row = 0; row < 6; ++row) {
      const float* from = halfway + row * 6 * kChunk;
      float* to = input.points + row * 6 * stride + first;
      LANEWISE_ROLLED for (size_t c = 0; c < count; c += 4, from += 4, to += 4) {
        pin(from);
        transform_inputs([&](size_t column) { return load(from + column * kChunk); },
                         [&](size_t column, F32x4 value) { store(to + column * stride, value); });
      }
    }
  }
}

void transform_winograd_output(const WinogradOutput& output) {
  alignas(64) float halfway[kWinogradTile * kWinogradSpan * kChunk];
  const size_t row_stride = 6 * output.point_stride;
  LANEWISE_ROLLED for (size_t first = 0; first < output.channels; first += kChunk) {
    const size_t count = std::min(kChunk, output.channels - first);
    LANEWISE_ROLLED for (size_t column = 0; column < 6; ++column) {
      const float* from = output.points + column * output.point_stride + first;
      float* to = halfway + column * kChunk;
      LANEWISE_ROLLED for (size_t c = 0; c < count; c += 4, from += 4, to += 4) {
        pin(to);
        transform_outputs([&](size_t row) { return load(from + row * row_stride); },
                          [&](size_t row, F32x4 value) { store(to + row * 6 * kChunk, value); });
      }
    }
    const auto finish =
        output.columns == kWinogradTile && count % 4 == 0 ? transform_output_row<true> : transform_output_row<false>;
    LANEWISE_ROLLED for (size_t row = 0; row < output.rows; ++row) {
      finish(output, halfway + row * 6 * kChunk, row * output.line_stride + first, count);
    }
  }
}

}  // namespace lanewise::kernels

#include <algorithm>
#include <cfloat>

#include "kernels/f32/gemm.h"
#include "kernels/f32/winograd.h"
#include "kernels/vector.h"

namespace lanewise::kernels {
namespace {

constexpr size_t kMaxTaps = 5;

constexpr double kPoints[] = {0, 1, -1, 2, -2, 0.5, -0.5};

/// The value that the input transform's polynomial has at a finite point.
double divisor_of(const WinogradAxis& axis, size_t point) {
  constexpr double kDivisors[3][4] = {{1, 2}, {4, -6, 24}, {1, -4.5, 90, 45.0 / 32}};
  return axis.span() == 1 ? 1 : kDivisors[axis.span() / 2 - 2][(point + 1) / 2];
}

/// What each tap is multiplied by for one point: the point's powers, over its divisor.
void point_factors(const WinogradAxis& axis, size_t point, float (&factors)[kMaxTaps]) {
  std::fill_n(factors, kMaxTaps, 0.0F);
  if (point == axis.span() - 1) {
    factors[axis.taps - 1] = 1;
    return;
  }
  double factor = 1 / divisor_of(axis, point);
  LANEWISE_ROLLED for (size_t tap = 0; tap < axis.taps; ++tap, factor *= kPoints[point]) {
    factors[tap] = static_cast<float>(factor);
  }
}

/// The way back, from as many points as there are taps. The taps are the coefficients of a polynomial that is known at
/// those points, so a point's factor is a coefficient of its Lagrange polynomial.
void tap_factors(const WinogradAxis& axis, size_t tap, float (&factors)[kMaxTaps]) {
  LANEWISE_ROLLED for (size_t point = 0; point < axis.taps; ++point) {
    double coefficients[1 + kMaxTaps] = {0, divisor_of(axis, point)};
    LANEWISE_ROLLED for (size_t other = 0; other < axis.taps; ++other) {
      if (other == point) continue;
      LANEWISE_ROLLED for (size_t i = kMaxTaps; i > 0; --i) {
        coefficients[i] = (coefficients[i - 1] - kPoints[other] * coefficients[i]) / (kPoints[point] - kPoints[other]);
      }
    }
    factors[point] = static_cast<float>(coefficients[1 + tap]);
  }
}

/// out = the sum of `Taps` runs of `count` floats, `stride` apart, each times its factor.
template <size_t Taps>
void mix(const float* runs, size_t stride, size_t count, const float (&factors)[kMaxTaps], float* out) {
  F32x4 splats[Taps];
  LANEWISE_UNROLLED for (size_t tap = 0; tap < Taps; ++tap) splats[tap] = F32x4(factors[tap]);
  LANEWISE_ROLLED for (size_t i = 0; i < count; i += 4) {
    F32x4 sum = load(runs + i) * splats[0];
    LANEWISE_UNROLLED for (size_t tap = 1; tap < Taps; ++tap) {
      sum = multiply_add(load(runs + tap * stride + i), splats[tap], sum);
    }
    store(out + i, sum);
  }
}

constexpr decltype(&mix<1>) kMixByTaps[] = {nullptr, mix<1>, mix<2>, mix<3>, mix<4>, mix<5>};

/// Mixes the first `taps` of the axis's taps. The others are zero.
void mix_point(const WinogradAxis& axis, size_t point, size_t taps, const float* runs, size_t count, float* out) {
  float factors[kMaxTaps];
  point_factors(axis, point, factors);
  kMixByTaps[taps](runs, count, count, factors, out);
}

void mix_tap(const WinogradAxis& axis, size_t tap, const float* points, size_t stride, size_t count, float* out) {
  float factors[kMaxTaps];
  tap_factors(axis, tap, factors);
  kMixByTaps[axis.taps](points, stride, count, factors, out);
}

/// The point 1 reaches every output of a tile unscaled, so it carries the bias.
size_t bias_point(const WinogradScheme& scheme) {
  return std::min<size_t>(scheme.y.span() - 1, 1) * scheme.x.span() + std::min<size_t>(scheme.x.span() - 1, 1);
}

void pack_signs(const float* weights, size_t count, uint8_t* signs) {
  const F32x4 zero(0.0F);
  LANEWISE_ROLLED for (size_t i = 0; i < count; i += 4) {
    const F32x4 four = load(weights + i);
    *signs++ = static_cast<uint8_t>((four > zero).mask() | (four < zero).mask() << 4);
  }
}

/// A weight's sign is all that matters in a product with an infinity, and a zero must keep out the largest input.
void restore_signs(const uint8_t* signs, size_t count, float* weights) {
  const I32x4 bits(1, 2, 4, 8);
  LANEWISE_ROLLED for (size_t i = 0; i < count; i += 4, ++signs) {
    const F32x4 size = at_least(xsimd::abs(load(weights + i)), splat<FLT_MIN>());
    const auto where = [&](int byte) {
      return size & xsimd::bitwise_cast<float>(xsimd::bitwise_cast((I32x4(byte) & bits) == bits));
    };
    store(weights + i, where(*signs) - where(*signs >> 4));
  }
}

}  // namespace

void find_importances(const float* weights, size_t rows, size_t channels, float* importances) {
  // Products with a smaller importance would soon be subnormal, and slow.
  constexpr float kLeast = 1e-12F;
  const size_t padded = (channels + 3) & ~size_t{3};
  std::fill_n(importances, padded, 0.0F);
  LANEWISE_ROLLED for (; rows > 0; --rows, weights += channels) {
    LANEWISE_ROLLED for (size_t c = 0; c < channels; c += 4) {
      store(importances + c, at_least(load(importances + c), xsimd::abs(load(weights + c))));
    }
  }
  float largest = FLT_MIN;
  LANEWISE_ROLLED for (size_t c = 0; c < channels; ++c) largest = std::max(largest, importances[c]);
  LANEWISE_ROLLED for (size_t c = 0; c < padded; ++c) {
    const float share = importances[c] / largest;
    importances[c] = c < channels ? std::max(share * share, kLeast) : 0;
  }
}

void pack_winograd(const WinogradFilter& filter, const float* weights, const float* bias, float* scratch) {
  const auto [y, x, parts] = filter.scheme;
  const size_t window = filter.window();
  float* line = scratch + 8 * (1 + window);
  for (size_t column = 0; column < filter.outputs; column += 8) {
    const size_t width = panel_width(column, filter.outputs);
    const size_t tap_floats = filter.inputs * width;
    pack_matrix({weights + column * window, window, std::min(filter.outputs - column, width), 1, window},
                bias ? bias + column : nullptr, scratch);
    pack_signs(scratch + width, window * width, filter.signs + column / 4 * window);
    LANEWISE_ROLLED for (size_t point = 0; point < filter.scheme.points(); ++point) {
      if (point % x.span() == 0)
        mix_point(y, point / x.span(), y.taps, scratch + width, filter.width * tap_floats, line);
      float* panel = filter.packed + point * filter.matrix_stride() + column * (filter.depth() + 1);
      LANEWISE_ROLLED for (size_t i = 0; i < width; ++i) panel[i] = point == bias_point(filter.scheme) ? scratch[i] : 0;
      LANEWISE_ROLLED for (size_t part = 0, tap = 0; part < parts; ++part, tap += x.taps) {
        mix_point(x, point % x.span(), std::min(x.taps, filter.width - tap), line + tap * tap_floats, tap_floats,
                  panel + width + part * tap_floats);
      }
    }
  }
}

void recover_panel(const WinogradFilter& filter, size_t column, float* scratch) {
  const auto [y, x, parts] = filter.scheme;
  const size_t width = panel_width(column, filter.outputs);
  const size_t tap_floats = filter.inputs * width;
  const size_t stride = filter.matrix_stride();
  const float* panels = filter.packed + column * (filter.depth() + 1);
  float* line = scratch + 8 * (1 + filter.window());
  std::copy_n(panels + bias_point(filter.scheme) * stride, width, scratch);
  LANEWISE_ROLLED for (size_t tap = 0; tap < y.taps * filter.width; ++tap) {
    const size_t across = tap % filter.width;
    if (across % x.taps == 0) {
      const float* part = panels + width + across / x.taps * tap_floats;
      LANEWISE_ROLLED for (size_t i = 0; i < x.taps; ++i) {
        mix_tap(y, tap / filter.width, part + i * stride, x.span() * stride, tap_floats, line + i * tap_floats);
      }
    }
    mix_tap(x, across % x.taps, line, tap_floats, tap_floats, scratch + width + tap * tap_floats);
  }
  restore_signs(filter.signs + column / 4 * filter.window(), filter.window() * width, scratch + width);
}

}  // namespace lanewise::kernels

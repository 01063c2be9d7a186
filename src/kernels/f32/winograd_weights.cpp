#include <algorithm>

#include "kernels/f32/gemm.h"
#include "kernels/f32/winograd.h"
#include "kernels/vector.h"

namespace lanewise::kernels {
namespace {

constexpr size_t kMaxTaps = 5;

/// What each tap is multiplied by for one point: the point's powers, over the value that the input transform's
/// polynomial has there.
void point_factors(const WinogradAxis& axis, size_t point, float (&factors)[kMaxTaps]) {
  constexpr double kPoints[] = {0, 1, -1, 2, -2, 0.5, -0.5};
  constexpr double kDivisors[3][4] = {{1, 2}, {4, -6, 24}, {1, -4.5, 90, 45.0 / 32}};
  std::fill_n(factors, kMaxTaps, 0.0F);
  if (point == axis.span() - 1) {
    factors[axis.taps - 1] = 1;
    return;
  }
  double factor = 1 / kDivisors[axis.span() / 2 - 2][(point + 1) / 2];
  LANEWISE_ROLLED for (size_t tap = 0; tap < axis.taps; ++tap, factor *= kPoints[point]) {
    factors[tap] = static_cast<float>(factor);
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

void mix_point(const WinogradAxis& axis, size_t point, const float* runs, size_t count, float* out) {
  constexpr decltype(&mix<1>) kByTaps[] = {mix<1>, mix<3>, mix<5>};
  float factors[kMaxTaps];
  point_factors(axis, point, factors);
  kByTaps[axis.taps / 2](runs, count, count, factors, out);
}

}  // namespace

void pack_signs(const float* weights, size_t count, uint8_t* signs) {
  const F32x4 zero(0.0F);
  LANEWISE_ROLLED for (size_t i = 0; i < count; i += 4) {
    const F32x4 four = load(weights + i);
    *signs++ = static_cast<uint8_t>((four > zero).mask() | (four < zero).mask() << 4);
  }
}

void pack_winograd(const WinogradScheme& scheme, const float* weights, const float* bias, size_t inputs, size_t outputs,
                   float* packed, float* scratch) {
  const auto [y, x] = scheme;
  const size_t taps = y.taps * x.taps;
  const size_t matrix_stride = packed_floats(inputs, outputs);
  // The point 1 reaches every output of a tile unscaled, so it carries the bias.
  const size_t bias_point = std::min<size_t>(y.span() - 1, 1) * x.span() + std::min<size_t>(x.span() - 1, 1);
  for (size_t column = 0; column < outputs; column += 8) {
    const size_t used = std::min<size_t>(outputs - column, 8);
    const size_t count = packed_floats(inputs, used);
    LANEWISE_ROLLED for (size_t tap = 0; tap < taps; ++tap) {
      pack_matrix({weights + (column * taps + tap) * inputs, inputs, used, 1, taps * inputs}, nullptr,
                  scratch + tap * count);
    }
    float* halfway = scratch + taps * count;
    LANEWISE_ROLLED for (size_t row = 0; row < y.span(); ++row) {
      mix_point(y, row, scratch, x.taps * count, halfway);
      LANEWISE_ROLLED for (size_t i = 0; i < x.span(); ++i) {
        mix_point(x, i, halfway, count, packed + (row * x.span() + i) * matrix_stride);
      }
    }
    if (bias) std::copy_n(bias + column, used, packed + bias_point * matrix_stride);
    packed += count;
  }
}

}  // namespace lanewise::kernels

#include "kernels/f32/fourier.h"

#include <algorithm>

#include "base/interrupt.h"
#include "kernels/vector.h"

namespace lanewise::kernels {
namespace {

/// One number of each signal. In memory, the four real parts come first.
struct Complex {
  static constexpr size_t kFloats = 8;
  F32x4 re;
  F32x4 im;

  LANEWISE_INLINE static Complex at(const float* numbers, size_t index) {
    return {load(numbers + index * kFloats), load(numbers + index * kFloats + 4)};
  }
  LANEWISE_INLINE static Complex root(const float* roots, size_t index) {
    return {F32x4(roots[2 * index]), F32x4(roots[2 * index + 1])};
  }
  LANEWISE_INLINE void put(float* numbers, size_t index) const {
    store(numbers + index * kFloats, re);
    store(numbers + index * kFloats + 4, im);
  }
  LANEWISE_INLINE Complex operator+(Complex other) const { return {re + other.re, im + other.im}; }
  LANEWISE_INLINE Complex operator-(Complex other) const { return {re - other.re, im - other.im}; }
  LANEWISE_INLINE Complex operator*(Complex other) const {
    return {re * other.re - im * other.im, multiply_add(re, other.im, im * other.re)};
  }
};

/// One of Stockham's passes, which need no reordering afterwards. `from` holds `interleaved` transforms that are still
/// to do, and `to` gets `radix` times as many shorter ones.
struct Pass {
  const float* roots;
  size_t length;
  size_t radix;
  size_t interleaved;
  const float* from;
  float* to;
};

void pass_of_four(const Pass& pass) {
  const auto [roots, length, radix, interleaved, from, to] = pass;
  const size_t quarter = length / 4;
  LANEWISE_ROLLED for (size_t group = 0; group < quarter; group += interleaved) {
    LANEWISE_ROLLED for (size_t i = group; i < group + interleaved; ++i) {
      const Complex a = Complex::at(from, i);
      const Complex b = Complex::at(from, i + quarter);
      const Complex c = Complex::at(from, i + 2 * quarter);
      const Complex d = Complex::at(from, i + 3 * quarter);
      const Complex turned{b.im - d.im, d.re - b.re};
      const size_t target = i + 3 * group;
      (a + c + (b + d)).put(to, target);
      ((a - c + turned) * Complex::root(roots, group)).put(to, target + interleaved);
      ((a + c - (b + d)) * Complex::root(roots, 2 * group)).put(to, target + 2 * interleaved);
      ((a - c - turned) * Complex::root(roots, 3 * group)).put(to, target + 3 * interleaved);
    }
  }
}

void pass_of_any(const Pass& pass) {
  const auto [roots, length, radix, interleaved, from, to] = pass;
  const size_t part = length / radix;
  LANEWISE_ROLLED for (size_t group = 0; group < part; group += interleaved) {
    LANEWISE_ROLLED for (size_t k = 0; k < radix; ++k) {
      LANEWISE_ROLLED for (size_t i = group; i < group + interleaved; ++i) {
        Complex sum = Complex::at(from, i);
        LANEWISE_ROLLED for (size_t term = i + part, root = 0; term < length; term += part) {
          root += k * part;
          if (root >= length) root -= length;
          sum = sum + Complex::at(from, term) * Complex::root(roots, root);
        }
        (sum * Complex::root(roots, k * group)).put(to, i + (radix - 1) * group + k * interleaved);
      }
    }
  }
}

}  // namespace

void transform_signals(const FourierRule& rule, const float* const* signals, float* const* spectra, size_t count,
                       float* scratch) {
  const size_t length = rule.length;
  // The inverse is the forward transform of the conjugates, conjugated and divided by the length.
  const F32x4 conjugation(rule.inverse ? -1.0F : 1.0F);
  const auto lane = [&](size_t index) { return signals[std::min(index, count - 1)]; };
  const float* const lanes[] = {lane(0), lane(1), lane(2), lane(3)};
  const auto gather = [&](size_t at) { return F32x4(lanes[0][at], lanes[1][at], lanes[2][at], lanes[3][at]); };
  float* from = scratch;
  float* to = scratch + Complex::kFloats * length;
  LANEWISE_ROLLED for (size_t i = 0; i < length; ++i) {
    Complex number{F32x4(0.0F), F32x4(0.0F)};
    if (rule.is_mirrored && i > length / 2) {
      number = Complex::at(from, length - i);
      number.im = -number.im;
    } else if (i < rule.given) {
      const F32x4 factor(rule.window ? rule.window[i] : 1.0F);
      number.re = gather(i * rule.input_step) * factor;
      if (rule.input_parts == 2) number.im = gather(i * rule.input_step + 1) * factor * conjugation;
    }
    number.put(from, i);
  }
  LANEWISE_ROLLED for (size_t interleaved = 1; interleaved < length; std::swap(from, to)) {
    const size_t left = length / interleaved;
    size_t radix = left % 4 == 0 ? 4 : 2;
    LANEWISE_ROLLED while (left % radix != 0) radix += 1;
    count_steps(length * radix / 4);
    (radix == 4 ? pass_of_four : pass_of_any)({rule.roots, length, radix, interleaved, from, to});
    interleaved *= radix;
  }
  const float scale = rule.inverse ? 1 / static_cast<float>(length) : 1;
  LANEWISE_ROLLED for (size_t signal = 0; signal < count; ++signal) {
    LANEWISE_ROLLED for (size_t part = 0; part < rule.output_parts; ++part) {
      const float factor = rule.inverse && part == 1 ? -scale : scale;
      const float* number = from + 4 * part + signal;
      float* out = spectra[signal] + part;
      LANEWISE_ROLLED for (size_t i = 0; i < rule.wanted; ++i) out[i * rule.output_step] =
          number[i * Complex::kFloats] * factor;
    }
  }
}

}  // namespace lanewise::kernels

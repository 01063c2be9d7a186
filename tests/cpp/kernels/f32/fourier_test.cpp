#include "kernels/f32/fourier.h"

#include <doctest/doctest.h>

#include <complex>
#include <numbers>

#include "kernels/tester.h"

using namespace lanewise::kernels;
using namespace lanewise::kernels::tester;

TEST_CASE("transform_signals gives the sums that define the transform, at every short length") {
  Random random(0);
  Comparison check(1e-5);
  for (size_t length = 1; length <= 50; ++length) {
    const auto root = [&](size_t i) {
      return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(length));
    };
    const Guarded<float> roots(2 * length);
    for (size_t i = 0; i < length; ++i) {
      roots[2 * i] = static_cast<float>(root(i).real());
      roots[2 * i + 1] = static_cast<float>(root(i).imag());
    }
    const size_t count = 1 + length % 4;
    const Guarded<float> input = random.reals(count * 2 * length);
    const Guarded<float> out(input.size());
    const Guarded<float> scratch(fourier_scratch_floats(length));
    const float* signals[4] = {};
    float* spectra[4] = {};
    for (size_t i = 0; i < count; ++i) {
      signals[i] = &input[2 * length * i];
      spectra[i] = &out[2 * length * i];
    }
    transform_signals(
        {.length = length, .roots = roots.data(), .given = length, .input_parts = 2, .input_step = 2, .wanted = length},
        signals, spectra, count, scratch.data());
    for (size_t bin = 0; bin < count * length; ++bin) {
      const float* signal = signals[bin / length];
      std::complex<double> sum;
      for (size_t i = 0; i < length; ++i)
        sum += std::complex<double>(signal[2 * i], signal[2 * i + 1]) * root(i * bin % length);
      check(out[2 * bin], sum.real());
      check(out[2 * bin + 1], sum.imag());
    }
  }
}

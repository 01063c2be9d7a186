#pragma once

#include <cstddef>

// The discrete Fourier transform, of four signals at once: one in each lane.

namespace lanewise::kernels {

/// What all transforms of one length share.
struct FourierRule {
  size_t length = 0;
  /// For each i < length, the real and imaginary parts of e^(-2 pi i / length).
  const float* roots = nullptr;
  bool inverse = false;

  /// A signal has `given` numbers and then zeros. Each is 1 or 2 floats, and they lie `input_step` floats apart.
  size_t given = 0;
  size_t input_parts = 1;
  size_t input_step = 1;
  /// Null, or a factor for each number.
  const float* window = nullptr;
  /// Whether the second half is the conjugate of the first, backwards, whatever is given for it.
  bool is_mirrored = false;

  size_t wanted = 0;
  size_t output_parts = 2;
  size_t output_step = 2;
};

constexpr size_t fourier_scratch_floats(size_t length) { return 16 * length; }

/// For up to four signals. The time is the length times the sum of its prime factors.
void transform_signals(const FourierRule& rule, const float* const* signals, float* const* spectra, size_t count,
                       float* scratch);

}  // namespace lanewise::kernels

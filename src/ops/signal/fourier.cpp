// DFT and STFT, in O(n log n) for every length.

#include "ops/signal/fourier.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <numbers>

#include "base/interrupt.h"
#include "ops/elements.h"
#include "ops/shape_rules.h"
#include "ops/signal/ops.h"

namespace lanewise {
namespace {

/// Not std::complex, whose product is a library call that looks for infinities.
struct Complex {
  double re = 0;
  double im = 0;

  static Complex at_angle(double angle) { return {std::cos(angle), std::sin(angle)}; }
  Complex operator*(Complex other) const { return {re * other.re - im * other.im, re * other.im + im * other.re}; }
  Complex conjugate() const { return {re, -im}; }
};

/// The forward transform of one length. A power of two takes radix-2 passes; any other length becomes a convolution
/// with a chirp (Bluestein's method), which takes two such transforms.
class Fourier {
 public:
  explicit Fourier(size_t length)
      : length_(length),
        padded_(std::has_single_bit(length) ? length : std::bit_ceil(2 * length)),
        values_(padded_),
        roots_(padded_ / 2),
        chirp_(padded_ == length ? 0 : length),
        chirp_spectrum_(padded_ == length ? 0 : padded_) {
    for (size_t i = 0; i < padded_ / 2; ++i) {
      roots_[i] = Complex::at_angle(-2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(padded_));
    }
    if (padded_ == length) return;
    for (size_t i = 0; i < length; ++i) {
      const uint64_t phase = uint64_t{i} * i % (2 * length);
      chirp_[i] = Complex::at_angle(-std::numbers::pi * static_cast<double>(phase) / static_cast<double>(length));
      chirp_spectrum_[i] = chirp_spectrum_[(padded_ - i) % padded_] = chirp_[i].conjugate();
    }
    radix_two(chirp_spectrum_.data());
  }

  /// The signal before `transform`, and its spectrum after.
  Complex& operator[](size_t index) const { return values_[index]; }

  void transform() const {
    if (padded_ == length_) return radix_two(values_.data());
    for (size_t i = 0; i < padded_; ++i) values_[i] = i < length_ ? values_[i] * chirp_[i] : Complex{};
    radix_two(values_.data());
    for (size_t i = 0; i < padded_; ++i) values_[i] = (values_[i] * chirp_spectrum_[i]).conjugate();
    radix_two(values_.data());
    const Complex scale{1 / static_cast<double>(padded_)};
    for (size_t i = 0; i < length_; ++i) values_[i] = values_[i].conjugate() * chirp_[i] * scale;
  }

 private:
  void radix_two(Complex* values) const {
    for (size_t i = 1, mirrored = 0; i < padded_; ++i) {
      size_t bit = padded_ / 2;
      for (; (mirrored & bit) != 0; bit /= 2) mirrored ^= bit;
      mirrored |= bit;
      if (i < mirrored) std::swap(values[i], values[mirrored]);
    }
    for (size_t half = 1, root_step = padded_ / 2; half < padded_; half *= 2, root_step /= 2) {
      count_steps(padded_);
      for (Complex* group = values; group < values + padded_; group += 2 * half) {
        for (size_t i = 0; i < half; ++i) {
          const Complex even = group[i];
          const Complex odd = group[i + half] * roots_[i * root_step];
          group[i] = {even.re + odd.re, even.im + odd.im};
          group[i + half] = {even.re - odd.re, even.im - odd.im};
        }
      }
    }
  }

  size_t length_;
  size_t padded_;
  Scratch<Complex> values_;
  Scratch<Complex> roots_;
  Scratch<Complex> chirp_;
  Scratch<Complex> chirp_spectrum_;
};

/// These count in whole numbers, of which the last axis holds one: a real part, and perhaps an imaginary one.
Complex read_number(const Tensor& tensor, size_t index) {
  if (tensor.shape.back() == 1) return {tensor.real_at(index)};
  return {tensor.real_at(2 * index), tensor.real_at(2 * index + 1)};
}

void write_number(const Tensor& tensor, size_t index, Complex number) {
  if (tensor.shape.back() == 1) return tensor.set_real(index, number.re);
  tensor.set_real(2 * index, number.re);
  tensor.set_real(2 * index + 1, number.im);
}

Complex settled_bin(const Fourier& fourier, size_t bin, size_t length, const Tensor& signal) {
  const Complex number = fourier[bin];
  if (signal.shape.back() != 1 || !std::isfinite(number.re)) return number;
  const double first = fourier[0].re;
  const bool is_real = bin == 0 || 2 * bin == length;
  // The same formula would divide zero by zero in the empty bins of a steady signal.
  if (number.re == 0 && (is_real || number.im == 0)) return {std::fabs(first) * 0x1p-40};
  return is_real ? Complex{number.re, imaginary_part_of_real_bin(number.re, first)} : number;
}

void check_signal(const Shape& shape) {
  expect_min_rank(shape, 2, "the signal");
  if (!dims_agree(shape.back(), 1) && shape.back() != 2) {
    fail(ErrorCode::kShapeMismatch, "the signal has dims ", shape, ", but the last must be 1 (real) or 2 (complex)");
  }
}

int64_t checked_length(int64_t length) {
  constexpr int64_t kMaxLength = 1 << 24;
  if (length < 1 || length > kMaxLength) {
    fail(ErrorCode::kInvalidValue, "the transform's length is ", length, ", but must be from 1 to ", kMaxLength);
  }
  return length;
}

void sketch_dft(const Sketch& sketch) {
  expect_float(sketch);
  sketch_with_rank(sketch, sketch.input(0).rank());
}

void infer_dft(const OpCall& call) {
  const Transform transform(call);
  Shape shape = call.input(0).shape;
  const bool halves = transform.onesided && !transform.inverse && transform.length != kUnknownDim;
  shape[transform.axis] = halves ? transform.length / 2 + 1 : transform.length;
  shape.back() = transform.makes_reals() ? 1 : 2;
  call.output().shape = shape;
}

/// The inverse is the forward transform of the conjugates, conjugated and divided by the length.
void evaluate_dft(const OpCall& call) {
  const Transform transform(call);
  const Tensor& input = call.input(0);
  const Tensor& output = call.output();
  const Lines from(input.shape.slice(0, input.rank() - 1), transform.axis);
  const Lines to(output.shape.slice(0, output.rank() - 1), transform.axis);
  const auto length = static_cast<size_t>(transform.length);
  const Complex scale{1 / static_cast<double>(length)};
  const Fourier fourier(length);
  for (size_t line = 0; line < from.count(); ++line) {
    const size_t source = from[line].first;
    for (size_t i = 0; i < length; ++i) {
      const Complex number = i < from.length ? read_number(input, source + i * from.inner) : Complex{};
      fourier[i] = transform.inverse ? number.conjugate() : number;
      if (transform.makes_reals() && i > length / 2) fourier[i] = fourier[length - i].conjugate();
    }
    fourier.transform();
    const size_t target = to[line].first;
    for (size_t i = 0; i < to.length; ++i) {
      write_number(output, target + i * to.inner,
                   transform.inverse ? fourier[i].conjugate() * scale : settled_bin(fourier, i, length, input));
    }
  }
}

/// The signal's axes are batch, samples and parts; a real one may leave out the last.
Tensor signal_of(const OpCall& call) {
  Tensor signal = call.input(0);
  if (signal.rank() == 2) signal.shape.push_back(1);
  expect_rank(signal.shape, 3, "the signal");
  check_signal(signal.shape);
  return signal;
}

void sketch_stft(const Sketch& sketch) {
  expect_float(sketch);
  sketch_with_rank(sketch, 4);
}

void infer_stft(const OpCall& call) {
  const Shape signal = signal_of(call).shape;
  const int64_t step = int_of(&call.input(1), 0, "the frame step");
  const int64_t length = frame_length(call);
  Shape shape{signal[0], kUnknownDim, length, 2};
  if (length != kUnknownDim && call.attributes()[attr::stft_onesided] != 0) shape[2] = length / 2 + 1;
  if (length != kUnknownDim && signal[1] != kUnknownDim) {
    if (step < 1 || length > signal[1]) {
      fail(ErrorCode::kShapeMismatch, "frames of ", length, " samples, ", step, " apart, do not fit a signal of ",
           signal[1]);
    }
    shape[1] = (signal[1] - length) / step + 1;
  }
  call.output().shape = shape;
}

void evaluate_stft(const OpCall& call) {
  const Tensor signal = signal_of(call);
  const Tensor* window = call.optional(2);
  const Tensor& output = call.output();
  const auto length = static_cast<size_t>(frame_length(call));
  const Fourier fourier(length);
  size_t written = 0;
  for (int64_t entry = 0; entry < output.shape[0]; ++entry) {
    for (int64_t frame = 0; frame < output.shape[1]; ++frame) {
      const auto first = static_cast<size_t>(entry * signal.shape[1] + frame * call.input(1).int_at(0));
      for (size_t i = 0; i < length; ++i) {
        fourier[i] = read_number(signal, first + i) * Complex{window ? window->real_at(i) : 1};
      }
      fourier.transform();
      for (size_t i = 0; i < static_cast<size_t>(output.shape[2]); ++i) {
        write_number(output, written++, settled_bin(fourier, i, length, signal));
      }
    }
  }
}

constexpr OpDef kOps[] = {
    {.type = ops::DFT,
     .max_inputs = 2,
     .sketch = sketch_dft,
     .infer = infer_dft,
     .evaluate = evaluate_dft,
     .value_inputs = 0b10},
    {.type = ops::STFT,
     .min_inputs = 2,
     .max_inputs = 4,
     .sketch = sketch_stft,
     .infer = infer_stft,
     .evaluate = evaluate_stft,
     .value_inputs = 0b1010},
};

}  // namespace

Transform::Transform(const OpCall& call)
    : inverse(call.attributes()[attr::inverse]), onesided(call.attributes()[attr::onesided]) {
  const Shape& shape = call.input(0).shape;
  check_signal(shape);
  axis = axis_of(call, shape, attr::signal_axis);
  if (axis == shape.rank() - 1) fail(ErrorCode::kShapeMismatch, "the last axis is for real and imaginary parts");
  if (!call.optional(1) && shape[axis] == kUnknownDim) return;
  length = checked_length(int_of(call.optional(1), makes_reals() ? 2 * shape[axis] - 2 : shape[axis], "the length"));
}

int64_t frame_length(const OpCall& call) {
  const Tensor* window = call.optional(2);
  const int64_t whole = window ? dim_product(window->shape) : call.input(0).shape[1];
  if (whole == kUnknownDim && !call.optional(3)) return kUnknownDim;
  const int64_t length = checked_length(int_of(call.optional(3), whole, "the frame length"));
  expect_count(window, length, "the window");
  return length;
}

double imaginary_part_of_real_bin(double real, double first) {
  constexpr double kDwarfing = 64;
  return real < 0 && first >= kDwarfing * real ? std::max<double>(real * -0x1p-60, FLT_MIN) : 0;
}

std::span<const OpDef> fourier_ops() { return kOps; }

}  // namespace lanewise

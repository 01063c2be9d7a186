#include "kernels/f32/fourier.h"

#include <cmath>
#include <numbers>

#include "backends/simd/f32/compilers.h"
#include "backends/simd/f32/gemm_blocks.h"
#include "backends/simd/parallel.h"
#include "kernels/f32/reduce.h"
#include "ops/elements.h"
#include "ops/shape_rules.h"
#include "ops/signal/fourier.h"
#include "ops/signal/ops.h"

namespace lanewise {
namespace {

/// Past these the reference kernel, which turns any length into a power of two, is quicker or takes less memory.
constexpr size_t kLargestFactor = 600;
constexpr size_t kLongest = 1 << 20;

/// Where each signal and each spectrum starts: number i is in group i / `inner`.
struct SignalLayout {
  size_t inner = 1;
  size_t group_stride = 0;
  size_t stride = 0;

  size_t start(size_t i) const { return i / inner * group_stride + i % inner * stride; }
};

size_t sum_of_prime_factors(size_t length) {
  size_t sum = 0;
  for (size_t factor = 2; factor <= kLargestFactor; ++factor) {
    for (; length % factor == 0; length /= factor) sum += factor;
  }
  return length > 1 ? SIZE_MAX : sum;
}

void settle_real_bins(const kernels::FourierRule& rule, float* spectrum) {
  for (const size_t bin : {size_t{0}, rule.length % 2 == 0 ? rule.length / 2 : 0}) {
    float* number = spectrum + bin * rule.output_step;
    number[1] = static_cast<float>(imaginary_part_of_real_bin(number[0], spectrum[0]));
  }
}

/// The bins of a steady signal can cancel to exactly zero in floats, where other runtimes leave rounding noise, and the
/// formula that PyTorch exports for `angle()` would then divide zero by zero. So they get a negligible real part.
void lift_empty_bins(const kernels::FourierRule& rule, float* spectrum) {
  const float least = std::abs(spectrum[0]) * 0x1p-40F;
  for (size_t bin = 1; bin < rule.wanted; ++bin) {
    float* number = spectrum + bin * rule.output_step;
    if (number[0] == 0 && number[1] == 0) number[0] = least;
  }
}

Task plan_transforms(kernels::FourierRule rule, size_t count, SignalLayout from, SignalLayout to, int threads) {
  const size_t factors = sum_of_prime_factors(rule.length);
  if (factors > kLargestFactor || rule.length > kLongest) return {};
  const Buffer roots(static_cast<int64_t>(rule.length) * 8);
  for (size_t i = 0; i < rule.length; ++i) {
    const double angle = -2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(rule.length);
    roots.as<float>()[2 * i] = static_cast<float>(std::cos(angle));
    roots.as<float>()[2 * i + 1] = static_cast<float>(std::sin(angle));
  }
  const WorkSplit split = WorkSplit::of(count, static_cast<double>(rule.length * (8 + 2 * factors)), threads, 4);
  const int64_t thread_bytes = scratch_bytes_for(static_cast<int64_t>(kernels::fourier_scratch_floats(rule.length)));
  const auto run = [=](const RunContext& context) {
    const OpCall& call = context.call;
    // Which bins an infinity makes NaN depends on the order of the sums.
    if (!kernels::all_finite(call.input(0).as<float>(), call.input(0).count())) return evaluate_reference(call);
    kernels::FourierRule given = rule;
    given.roots = roots.as<float>();
    if (call.optional(2)) given.window = call.input(2).as<float>();
    split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
      for (; begin < end; begin += 4) {
        const float* signals[4] = {};
        float* spectra[4] = {};
        const size_t lanes = std::min<size_t>(end - begin, 4);
        for (size_t lane = 0; lane < lanes; ++lane) {
          signals[lane] = call.input(0).as<float>() + from.start(begin + lane);
          spectra[lane] = call.output().as<float>() + to.start(begin + lane);
        }
        kernels::transform_signals(given, signals, spectra, lanes,
                                   reinterpret_cast<float*>(context.scratch + thread_bytes * thread.index));
        for (size_t lane = 0; lane < lanes && rule.input_parts == 1 && !rule.inverse; ++lane) {
          settle_real_bins(rule, spectra[lane]);
          lift_empty_bins(rule, spectra[lane]);
        }
      }
    });
  };
  return {"fourier_f32", run, thread_bytes * split.threads};
}

}  // namespace

Task plan_dft(const OpCall& call, int threads) {
  const Transform transform(call);
  const Lines from(call.input(0).shape, transform.axis);
  const Lines to(call.output().shape, transform.axis);
  const auto input_parts = static_cast<size_t>(call.input(0).shape.back());
  const auto output_parts = static_cast<size_t>(call.output().shape.back());
  const size_t inner = from.inner / input_parts;
  return plan_transforms({.length = static_cast<size_t>(transform.length),
                          .inverse = transform.inverse,
                          .given = from.length,
                          .input_parts = input_parts,
                          .input_step = from.inner,
                          .is_mirrored = transform.makes_reals(),
                          .wanted = to.length,
                          .output_parts = output_parts,
                          .output_step = to.inner},
                         from.outer * inner, {inner, from.length * from.inner, input_parts},
                         {inner, to.length * to.inner, output_parts}, threads);
}

Task plan_stft(const OpCall& call, int threads) {
  if (call.optional(2) && call.input(2).type != ElementType::kFloat32) return {};
  const Shape& input = call.input(0).shape;
  const Shape& output = call.output().shape;
  const auto parts = static_cast<size_t>(input.count(2, input.rank()));
  const auto length = static_cast<size_t>(frame_length(call));
  const auto frames = static_cast<size_t>(output[1]);
  const auto bins = static_cast<size_t>(output[2]);
  return plan_transforms(
      {.length = length, .given = length, .input_parts = parts, .input_step = parts, .wanted = bins},
      output[0] * frames,
      {frames, static_cast<size_t>(input[1]) * parts, static_cast<size_t>(call.input(1).int_at(0)) * parts},
      {1, 2 * bins}, threads);
}

}  // namespace lanewise

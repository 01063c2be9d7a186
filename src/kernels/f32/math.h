#pragma once

#include <numbers>

#include "kernels/vector.h"

// Transcendental functions within about 4e-7 of the true value, relatively. A NaN passes through each.
// The coefficients are minimax fits for relative error over the clamped range, highest power first.

namespace lanewise::kernels {

template <float First, float... Rest>
LANEWISE_INLINE F32x4 polynomial(F32x4 x) {
  F32x4 sum = splat<First>();
  ((sum = multiply_add(sum, x, splat<Rest>())), ...);
  return sum;
}

/// For a `size` whose sign bit is clear.
LANEWISE_INLINE F32x4 with_sign_of(F32x4 x, F32x4 size) { return size | (x & splat<-0.0F>()); }

/// Ties go to the even number. xsimd spells this out in wasm, which has an instruction for it.
LANEWISE_INLINE F32x4 nearest_whole(F32x4 x) {
#ifdef __wasm_simd128__
  return wasm_f32x4_nearest(x);
#else
  return xsimd::nearbyint(x);
#endif
}

/// For numbers within the range of int32, where the instruction that need not saturate is far shorter.
LANEWISE_INLINE I32x4 truncated(F32x4 x) {
#ifdef __wasm_relaxed_simd__
  return wasm_i32x4_relaxed_trunc_f32x4(x);
#elif defined(__wasm_simd128__)
  return wasm_i32x4_trunc_sat_f32x4(x);
#else
  return xsimd::to_int(x);
#endif
}

/// e^x = mantissa * 2^n. The low bits of `exponent` hold n + 127.
struct SplitExponential {
  F32x4 mantissa;
  I32x4 exponent;
};

LANEWISE_INLINE SplitExponential split_exp(F32x4 x) {
  // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
  const F32x4 magic = splat<0x1.8p23F + 127>();
  const F32x4 shifted = multiply_add(x, splat<(std::numbers::log2e_v<float>)>(), magic);
  const F32x4 n = shifted - magic;
  // ln 2 in two parts, of which the first times n is exact.
  const F32x4 rest = multiply_add(n, splat<-1.42860677e-6F>(), multiply_add(n, splat<-0x1.62e4p-1F>(), x));
  return {polynomial<0.00829030781F, 0.0418979672F, 0.166676365F, 0.499991493F, 0.999999707F, 1.0F>(rest),
          xsimd::bitwise_cast<int32_t>(shifted)};
}

LANEWISE_INLINE F32x4 power_of_two(I32x4 biased_exponent) { return xsimd::bitwise_cast<float>(biased_exponent << 23); }

/// For x <= 0. Results below 2^-126 become zero.
LANEWISE_INLINE F32x4 exp_of_nonpositive(F32x4 x) {
  const auto [mantissa, exponent] = split_exp(at_least(x, splat<-88.0F>()));
  return mantissa * power_of_two(exponent);
}

LANEWISE_INLINE F32x4 exp(F32x4 x) {
  // Scaling in two halves reaches both infinity and the subnormal numbers.
  const auto [mantissa, exponent] = split_exp(clamp(x, splat<-105.0F>(), splat<89.0F>()));
  const I32x4 twice_biased = exponent + I32x4(127);
  const I32x4 half = twice_biased >> 1;
  return mantissa * power_of_two(half) * power_of_two(twice_biased - half);
}

LANEWISE_INLINE F32x4 sigmoid(F32x4 x) {
  const F32x4 one = splat<1.0F>();
  const F32x4 small = exp_of_nonpositive(x | splat<-0.0F>());
  return xsimd::select(x > F32x4(0.0F), one, small) / (one + small);
}

LANEWISE_INLINE F32x4 tanh(F32x4 x) {
  x = clamp(x, splat<-9.0F>(), splat<9.0F>());
  const F32x4 square = x * x;
  const F32x4 ratio = x * polynomial<1.33543736e-8F, 2.06088753e-5F, 0.00349557539F, 0.133810148F, 1.0F>(square) /
                      polynomial<7.77644061e-7F, 0.000328561408F, 0.0258769337F, 0.467143297F, 1.0F>(square);
  return clamp(ratio, splat<-1.0F>(), splat<1.0F>());
}

LANEWISE_INLINE F32x4 erf(F32x4 x) {
  // Past 3.9 the fit rises above 1, so the last clamp makes the tails exact.
  x = clamp(x, splat<-4.3F>(), splat<4.3F>());
  const F32x4 square = x * x;
  const F32x4 ratio =
      x * polynomial<2.06643085e-6F, 0.00028506291F, 0.00373844942F, 0.0526683927F, 0.189669445F, 1.12837911F>(square) /
      polynomial<3.82696235e-5F, 0.00115739834F, 0.0149144838F, 0.113820009F, 0.501422942F, 1.0F>(square);
  return clamp(ratio, splat<-1.0F>(), splat<1.0F>());
}

}  // namespace lanewise::kernels

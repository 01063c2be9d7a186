// The logarithm and the functions that are made of it, and the hyperbolic ones.

#include <cfloat>
#include <cmath>

#include "kernels/f32/elementwise.h"
#include "kernels/f32/map.h"
#include "kernels/f32/math.h"

namespace lanewise::kernels {
namespace {

constexpr float kLn2 = std::numbers::ln2_v<float>;

/// x = 2^exponent * m, with m between the roots of 1/2 and 2, and ln m = 2 * half_log.
struct SplitLogarithm {
  F32x4 exponent;
  F32x4 half_log;
};

/// For normal, positive numbers.
LANEWISE_INLINE SplitLogarithm split_log(F32x4 x) {
  const I32x4 bits = xsimd::bitwise_cast<int32_t>(x);
  const I32x4 exponent = (bits - splat<0x3f3504f3>()) >> 23;
  const F32x4 m = xsimd::bitwise_cast<float>(bits - (exponent << 23));
  // ln m is twice the inverse hyperbolic tangent of this.
  const F32x4 s = (m - splat<1.0F>()) / (m + splat<1.0F>());
  const F32x4 square = s * s;
  return {xsimd::to_float(exponent),
          multiply_add(s * square, polynomial<0.149356865F, 0.199887796F, 0.333333881F>(square), s)};
}

LANEWISE_INLINE F32x4 log(F32x4 x) {
  const LaneMask is_tiny = x < splat<FLT_MIN>();
  const auto [exponent, half_log] = split_log(xsimd::select(is_tiny, x * splat<0x1p24F>(), x));
  const F32x4 result =
      multiply_add(exponent - (xsimd::bitwise_cast(is_tiny) & splat<24.0F>()), splat<kLn2>(), half_log + half_log);
  const F32x4 zero(0.0F);
  const F32x4 special = xsimd::select(x == zero, splat<-INFINITY>(), x | xsimd::bitwise_cast(x < zero));
  return xsimd::select((x > zero) & (x < splat<INFINITY>()), result, special);
}

/// The last term is what rounding the sum has lost.
LANEWISE_INLINE F32x4 log_of_one_plus(F32x4 x) {
  const F32x4 sum = x + splat<1.0F>();
  const F32x4 lost = (x - (sum - splat<1.0F>())) / sum;
  return log(sum) + (lost & xsimd::bitwise_cast(x < splat<0x1p24F>()));
}

LANEWISE_INLINE F32x4 softplus(F32x4 x) {
  const F32x4 small = exp_of_nonpositive(x | splat<-0.0F>());
  const F32x4 s = small / (small + splat<2.0F>());
  const F32x4 twice_ratio = polynomial<0.28012028F, 0.280017976F, 0.400215276F, 0.666664162F, 2.0F>(s * s);
  return multiply_add(s, twice_ratio, at_least(x, F32x4(0.0F)));
}

LANEWISE_INLINE F32x4 power(F32x4 x, F32x4 y) {
  const F32x4 size = xsimd::abs(x);
  const auto [exponent, half_log] = split_log(size);
  // The first twelve bits of y times the exponent are exact, so the whole part of the result's exponent loses nothing.
  const F32x4 y_high = y & xsimd::bitwise_cast<float>(splat<~0xfff>());
  const F32x4 product = y_high * exponent;
  const F32x4 whole = nearest_whole(product);
  const F32x4 of_mantissa = (y + y) * half_log;
  const F32x4 fraction = multiply_add(y - y_high, exponent, product - whole);
  const auto [mantissa, biased] = split_exp(multiply_add(fraction, splat<kLn2>(), of_mantissa));
  const I32x4 shift = xsimd::bitwise_cast<int32_t>(whole + splat<0x1.8p23F>());
  const F32x4 zero(0.0F);
  const LaneMask vanishes = (x == zero) & (y > zero);
  F32x4 result = xsimd::select(vanishes, zero, mantissa * power_of_two(biased + shift));

  const F32x4 half = y * splat<0.5F>();
  const LaneMask is_whole = nearest_whole(y) == y;
  result |= x & splat<-0.0F>() & xsimd::bitwise_cast(is_whole & (nearest_whole(half) != half));
  // The error grows with the mantissa's part, so a large one is left to the library, as are the ends of the range.
  const LaneMask is_usual = (size >= splat<FLT_MIN>()) & (size < splat<INFINITY>()) & ((x > zero) | is_whole) &
                            (xsimd::abs(of_mantissa) < splat<2.0F>()) & (xsimd::abs(product) < splat<120.0F>());
  constexpr ScalarFunction kExact = [](float a, float b) { return static_cast<float>(std::pow(double{a}, double{b})); };
  return unless_unusual(is_usual | vanishes, result, kExact, x, y);
}

/// Half of e^x for x >= 0, which is finite a little further than e^x.
LANEWISE_INLINE F32x4 half_exp(F32x4 x) {
  const auto [mantissa, exponent] = split_exp(at_most(x, splat<90.0F>()));
  return mantissa * power_of_two(exponent - I32x4(4)) * splat<8.0F>();
}

LANEWISE_INLINE F32x4 cosh(F32x4 x) {
  const F32x4 half = half_exp(xsimd::abs(x));
  return half + splat<0.25F>() / half;
}

LANEWISE_INLINE F32x4 sinh(F32x4 x) {
  const F32x4 size = xsimd::abs(x);
  const F32x4 half = half_exp(size);
  const F32x4 near_zero = size * polynomial<0.000203721987F, 0.00833028367F, 0.16666716F, 1.0F>(x * x);
  return with_sign_of(x, xsimd::select(size < splat<1.0F>(), near_zero, half - splat<0.25F>() / half));
}

/// ln(1 + usual), or for a `size` so large that its square might overflow, ln(2 * size).
LANEWISE_INLINE F32x4 area(F32x4 size, F32x4 usual) {
  const LaneMask is_large = size > splat<0x1p28F>();
  return log_of_one_plus(xsimd::select(is_large, size, usual)) + (xsimd::bitwise_cast(is_large) & splat<kLn2>());
}

LANEWISE_INLINE F32x4 asinh(F32x4 x) {
  const F32x4 size = xsimd::abs(x);
  const F32x4 one = splat<1.0F>();
  return with_sign_of(x, area(size, size + x * x / (one + xsimd::sqrt(multiply_add(x, x, one)))));
}

LANEWISE_INLINE F32x4 acosh(F32x4 x) {
  const F32x4 excess = x - splat<1.0F>();
  return area(x, multiply_add(xsimd::sqrt(excess), xsimd::sqrt(x + splat<1.0F>()), excess));
}

LANEWISE_INLINE F32x4 atanh(F32x4 x) {
  const F32x4 size = xsimd::abs(x);
  return with_sign_of(x, log_of_one_plus((size + size) / (splat<1.0F>() - size)) * splat<0.5F>());
}

}  // namespace

constexpr ElementwiseFunction kLog = unary<log, 28>();
constexpr ElementwiseFunction kSoftplus = unary<softplus, 28>();
constexpr ElementwiseFunction kPow = binary<power, 64>();
constexpr ElementwiseFunction kCosh = unary<cosh, 24>();
constexpr ElementwiseFunction kSinh = unary<sinh, 32>();
constexpr ElementwiseFunction kAsinh = unary<asinh, 56>();
constexpr ElementwiseFunction kAcosh = unary<acosh, 56>();
constexpr ElementwiseFunction kAtanh = unary<atanh, 48>();

}  // namespace lanewise::kernels

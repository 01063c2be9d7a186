// The circular functions and their inverses.

#include <cmath>

#include "kernels/f32/elementwise.h"
#include "kernels/f32/map.h"
#include "kernels/f32/math.h"

namespace lanewise::kernels {
namespace {

constexpr float kPi = std::numbers::pi_v<float>;
/// Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
constexpr float kRounder = 0x1.8p23F;

/// sin(x - turns * pi), negated where the lowest bit of `parity` is set. `turns` is the nearest multiple of a half.
LANEWISE_INLINE F32x4 reduced_sine(F32x4 x, F32x4 turns, F32x4 parity) {
  // Pi in four parts, of which the first three are so short that their products are exact.
  x = multiply_add(turns, splat<-0x1.92p1F>(), x);
  x = multiply_add(turns, splat<-0x1.fbp-11F>(), x);
  x = multiply_add(turns, splat<-0x1.51p-21F>(), x);
  x = multiply_add(turns, splat<-1.2154201e-10F>(), x);
  const F32x4 sine = x * polynomial<2.60016981e-6F, -0.000198071583F, 0.00833303444F, -0.166666584F, 1.0F>(x * x);
  return clamp(sine, splat<-1.0F>(), splat<1.0F>()) ^
         xsimd::bitwise_cast<float>(xsimd::bitwise_cast<int32_t>(parity) << 31);
}

LANEWISE_INLINE F32x4 near_sine(F32x4 x) {
  const F32x4 rounded = multiply_add(x, splat<1 / kPi>(), splat<kRounder>());
  return reduced_sine(x, rounded - splat<kRounder>(), rounded);
}

LANEWISE_INLINE F32x4 near_cosine(F32x4 x) {
  const F32x4 rounded = multiply_add(x, splat<1 / kPi>(), splat<0.5F>()) + splat<kRounder>();
  return reduced_sine(x, rounded - splat<kRounder>() - splat<0.5F>(), rounded);
}

LANEWISE_INLINE F32x4 near_tangent(F32x4 x) { return near_sine(x) / near_cosine(x); }

/// Further out than 2^14 turns, the parts of pi are too long.
template <F32x4 (*Near)(F32x4), double (*Exact)(double)>
LANEWISE_INLINE F32x4 periodic(F32x4 x) {
  constexpr ScalarFunction kExact = [](float a, float /*same*/) { return static_cast<float>(Exact(a)); };
  return unless_unusual(xsimd::abs(x) < splat<51000.0F>(), Near(x), kExact, x, x);
}

/// For x from 0 to 1.
LANEWISE_INLINE F32x4 small_angle(F32x4 x) {
  const F32x4 square = x * x;
  const F32x4 rest = polynomial<0.0029206641F, -0.0163678218F, 0.0432116987F, -0.0755220148F, 0.106659991F,
                                -0.14211054F, 0.199937727F, -0.333331527F>(square);
  return multiply_add(x * square, rest, x);
}

/// The angle of a point in the first quadrant.
LANEWISE_INLINE F32x4 first_quadrant(F32x4 y, F32x4 x) {
  const LaneMask is_steep = y > x;
  const F32x4 angle = small_angle(xsimd::select(is_steep, x, y) / xsimd::select(is_steep, y, x));
  return xsimd::select(is_steep, splat<kPi / 2>() - angle, angle);
}

/// Mirrors the angle where `x` has its sign bit set.
LANEWISE_INLINE F32x4 on_side_of(F32x4 x, F32x4 angle) {
  const auto is_left = xsimd::batch_bool_cast<float>(xsimd::bitwise_cast<int32_t>(x) < I32x4(0));
  return xsimd::select(is_left, splat<kPi>() - angle, angle);
}

LANEWISE_INLINE F32x4 other_side(F32x4 x) { return xsimd::sqrt((splat<1.0F>() - x) * (splat<1.0F>() + x)); }

LANEWISE_INLINE F32x4 atan(F32x4 x) { return with_sign_of(x, first_quadrant(xsimd::abs(x), splat<1.0F>())); }
LANEWISE_INLINE F32x4 asin(F32x4 x) { return with_sign_of(x, first_quadrant(xsimd::abs(x), other_side(x))); }
LANEWISE_INLINE F32x4 acos(F32x4 x) { return on_side_of(x, first_quadrant(other_side(x), xsimd::abs(x))); }

LANEWISE_INLINE F32x4 atan2(F32x4 y, F32x4 x) {
  const F32x4 height = xsimd::abs(y);
  const F32x4 width = xsimd::abs(x);
  // Two zeros, or two infinities, have no quotient.
  const F32x4 diagonal = xsimd::select(height == F32x4(0.0F), height, splat<kPi / 4>());
  return with_sign_of(y, on_side_of(x, xsimd::select(height == width, diagonal, first_quadrant(height, width))));
}

}  // namespace

constexpr ElementwiseFunction kSin = unary<periodic<near_sine, ::sin>, 22>();
constexpr ElementwiseFunction kCos = unary<periodic<near_cosine, ::cos>, 24>();
constexpr ElementwiseFunction kTan = unary<periodic<near_tangent, ::tan>, 48>();
constexpr ElementwiseFunction kAtan = unary<atan, 26>();
constexpr ElementwiseFunction kAsin = unary<asin, 36>();
constexpr ElementwiseFunction kAcos = unary<acos, 38>();
constexpr ElementwiseFunction kAtan2 = binary<atan2, 40>();

}  // namespace lanewise::kernels

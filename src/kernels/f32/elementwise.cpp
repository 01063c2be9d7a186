#include "kernels/f32/elementwise.h"

#include "kernels/f32/map.h"
#include "kernels/f32/math.h"

namespace lanewise::kernels {
namespace {

LANEWISE_INLINE F32x4 add(F32x4 a, F32x4 b) { return a + b; }
LANEWISE_INLINE F32x4 subtract(F32x4 a, F32x4 b) { return a - b; }
LANEWISE_INLINE F32x4 multiply(F32x4 a, F32x4 b) { return a * b; }
LANEWISE_INLINE F32x4 divide(F32x4 a, F32x4 b) { return a / b; }
LANEWISE_INLINE F32x4 with_nan_of(F32x4 source, F32x4 x) { return x | xsimd::bitwise_cast(xsimd::isnan(source)); }
LANEWISE_INLINE F32x4 minimum(F32x4 a, F32x4 b) { return with_nan_of(b, at_most(a, b)); }
LANEWISE_INLINE F32x4 maximum(F32x4 a, F32x4 b) { return with_nan_of(b, at_least(a, b)); }
LANEWISE_INLINE F32x4 prelu(F32x4 x, F32x4 slope) { return xsimd::select(x < F32x4(0.0F), x * slope, x); }

LANEWISE_INLINE F32x4 absolute(F32x4 x) { return xsimd::abs(x); }
LANEWISE_INLINE F32x4 negate(F32x4 x) { return -x; }
LANEWISE_INLINE F32x4 round_down(F32x4 x) { return xsimd::floor(x); }
LANEWISE_INLINE F32x4 round_up(F32x4 x) { return xsimd::ceil(x); }
LANEWISE_INLINE F32x4 sign(F32x4 x) {
  return xsimd::select(xsimd::abs(x) > F32x4(0.0F), with_sign_of(x, splat<1.0F>()), x);
}
LANEWISE_INLINE F32x4 square_root(F32x4 x) { return xsimd::sqrt(x); }
LANEWISE_INLINE F32x4 reciprocal(F32x4 x) { return splat<1.0F>() / x; }
LANEWISE_INLINE F32x4 silu(F32x4 x) { return x * sigmoid(x); }
LANEWISE_INLINE F32x4 gate_by(F32x4 x, F32x4 signed_gate) {
  const F32x4 half = x * splat<0.5F>();
  return multiply_add(half, signed_gate, half);
}
LANEWISE_INLINE F32x4 gelu(F32x4 x) { return gate_by(x, erf(x * splat<(std::numbers::sqrt2_v<float> / 2)>())); }
LANEWISE_INLINE F32x4 gelu_tanh(F32x4 x) {
  constexpr float kScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return gate_by(x, tanh(x * multiply_add(x * x, splat<kScale * 0.044715F>(), splat<kScale>())));
}

LANEWISE_INLINE F32x4 bound(F32x4 x, F32x4 /*b*/, F32x4 min, F32x4 max) { return clamp(x, min, max); }
LANEWISE_INLINE F32x4 hard_sigmoid(F32x4 x, F32x4 /*b*/, F32x4 alpha, F32x4 beta) {
  return clamp(multiply_add(x, alpha, beta), F32x4(0.0F), splat<1.0F>());
}
LANEWISE_INLINE F32x4 hard_swish(F32x4 x) { return x * hard_sigmoid(x, x, splat<1.0F / 6>(), splat<0.5F>()); }
LANEWISE_INLINE F32x4 elu(F32x4 x, F32x4 /*b*/, F32x4 alpha, F32x4 /*second*/) {
  const F32x4 zero(0.0F);
  return multiply_add(exp_of_nonpositive(at_most(x, zero)) - splat<1.0F>(), alpha, at_least(x, zero));
}

}  // namespace

constexpr ElementwiseFunction kAdd = binary<add>();
constexpr ElementwiseFunction kSub = binary<subtract>();
constexpr ElementwiseFunction kMul = binary<multiply>();
constexpr ElementwiseFunction kDiv = binary<divide>();
constexpr ElementwiseFunction kMin = binary<minimum>();
constexpr ElementwiseFunction kMax = binary<maximum>();
constexpr ElementwiseFunction kPRelu = binary<prelu>();
constexpr ElementwiseFunction kAbs = unary<absolute, 3>();
constexpr ElementwiseFunction kNeg = unary<negate, 3>();
constexpr ElementwiseFunction kFloor = unary<round_down, 3>();
constexpr ElementwiseFunction kCeil = unary<round_up, 3>();
constexpr ElementwiseFunction kRound = unary<nearest_whole, 3>();
constexpr ElementwiseFunction kSign = unary<sign, 8>();
constexpr ElementwiseFunction kSqrt = unary<square_root, 8>();
constexpr ElementwiseFunction kReciprocal = unary<reciprocal, 8>();
constexpr ElementwiseFunction kHardSwish = unary<hard_swish, 6>();
constexpr ElementwiseFunction kExp = unary<exp, 22>();
constexpr ElementwiseFunction kSigmoid = unary<sigmoid, 24>();
constexpr ElementwiseFunction kSilu = unary<silu, 25>();
constexpr ElementwiseFunction kTanh = unary<tanh, 22>();
constexpr ElementwiseFunction kErf = unary<erf, 24>();
constexpr ElementwiseFunction kGelu = unary<gelu, 27>();
constexpr ElementwiseFunction kGeluTanh = unary<gelu_tanh, 27>();
constexpr ElementwiseFunction kClip = {clip, 4};
constexpr ElementwiseFunction kHardSigmoid = {map<hard_sigmoid, false, 4>, 5};
constexpr ElementwiseFunction kElu = {map<elu, false, 2>, 20};

void clip(const ElementwiseRun& run) { map<bound, false, 4>(run); }

}  // namespace lanewise::kernels

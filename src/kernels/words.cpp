#include "kernels/words.h"

#include <bit>

#include "kernels/elementwise_loop.h"
#include "kernels/f32/map.h"
#include "kernels/f32/math.h"

namespace lanewise::kernels {
namespace {

template <class Word>
void dequantize(const ElementwiseRun& run) {
  const auto* stored = static_cast<const Word*>(run.a);
  auto* out = static_cast<float*>(run.out);
  const float scale = run.first;
  const float zero_point = run.second;
  const size_t count = run.count;
#pragma clang loop vectorize(assume_safety) vectorize_width(8) interleave_count(1) unroll(disable)
  for (size_t i = 0; i < count; ++i) out[i] = (static_cast<float>(stored[i]) - zero_point) * scale;
}

template <bool TiesAway>
LANEWISE_INLINE F32x4 round_steps(F32x4 x, F32x4 /*b*/, F32x4 scale, F32x4 zero_point) {
  const F32x4 steps = x / scale;
  // Adding the float just under a half cannot round up to the next whole number, unless it is a tie.
  const F32x4 whole =
      TiesAway ? with_sign_of(steps, xsimd::floor(xsimd::abs(steps) + splat<0x1.fffffep-2F>())) : nearest_whole(steps);
  return xsimd::bitwise_andnot(whole, xsimd::bitwise_cast(xsimd::isnan(steps))) + zero_point;
}

void store_words(const ElementwiseRun& run) {
  const auto* whole = static_cast<const float*>(run.a);
  auto* out = static_cast<uint16_t*>(run.out);
  const float min = run.first;
  const float max = run.second;
  const size_t count = run.count;
#pragma clang loop vectorize(assume_safety) vectorize_width(8) interleave_count(1) unroll(disable)
  for (size_t i = 0; i < count; ++i) {
    const float raised = whole[i] < min ? min : whole[i];
    // Adding 1.5 * 2^23 leaves the integer in the low bits.
    out[i] = static_cast<uint16_t>(std::bit_cast<uint32_t>((max < raised ? max : raised) + 0x1.8p23F));
  }
}

}  // namespace

constexpr ElementwiseFunction kDequantizeSigned = {dequantize<int16_t>, 6};
constexpr ElementwiseFunction kDequantizeUnsigned = {dequantize<uint16_t>, 6};
constexpr ElementwiseFunction kRoundSteps = {map<round_steps<false>, false, 2>, 10};
constexpr ElementwiseFunction kRoundStepsAway = {map<round_steps<true>, false, 2>, 14};
constexpr ElementwiseFunction kStoreWords = {store_words, 8};

}  // namespace lanewise::kernels

#include "kernels/f32/attention.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/f32/math.h"

namespace lanewise::kernels {
namespace {

/// Sets the lanes from `count` on to -infinity, whatever they held.
LANEWISE_INLINE F32x4 hide_from(F32x4 scores, size_t count) {
  return xsimd::select(F32x4(0, 1, 2, 3) < F32x4(static_cast<float>(count)), scores, F32x4(-INFINITY));
}

/// Scales and masks the products, and returns each lane's largest.
template <bool Masked>
LANEWISE_INLINE F32x4 finish_scores(float* scores, size_t count, F32x4 scale, const float* mask) {
  const auto score_at = [&](size_t i) {
    return Masked ? multiply_add(load(scores + i), scale, load(mask + i)) : load(scores + i) * scale;
  };
  F32x4 largest[2] = {F32x4(-INFINITY), F32x4(-INFINITY)};
  size_t i = 0;
  LANEWISE_ROLLED for (; i + 8 <= count; i += 8) {
    LANEWISE_UNROLLED for (size_t half = 0; half < 2; ++half) {
      const F32x4 score = score_at(i + 4 * half);
      store(scores + i + 4 * half, score);
      largest[half] = at_least(largest[half], score);
    }
  }
  LANEWISE_ROLLED for (; i < count; i += 4) {
    const F32x4 score = hide_from(score_at(i), count - i);
    store(scores + i, score);
    largest[0] = at_least(largest[0], score);
  }
  return at_least(largest[0], largest[1]);
}

/// Replaces each score by e^(score - largest), and returns their sum. It works in powers of two, which needs few
/// enough constants for all to stay in registers; unless they are pinned, V8 builds each anew for each vector.
LANEWISE_INLINE float exponentiate(float* scores, size_t count, F32x4 largest) {
  F32x4 log2e(std::numbers::log2e_v<float>);
  F32x4 lowest(-127.0F);
  F32x4 magic(0x1.8p23F + 127);
  // 2^x for x in [-0.5, 0.5], highest power first.
  F32x4 terms[] = {0.00132647161F, 0.00967152139F, 0.0555073384F, 0.24022242F, 0.693146977F, 1.0F};
  pin(log2e);
  pin(lowest);
  pin(magic);
  LANEWISE_UNROLLED for (F32x4& term : terms) pin(term);
  F32x4 sums(0.0F);
  LANEWISE_ROLLED for (const float* end = scores + count; scores < end; scores += 4) {
    const F32x4 exponent = at_least((load(scores) - largest) * log2e, lowest);
    const F32x4 shifted = exponent + magic;
    const F32x4 rest = exponent - (shifted - magic);
    F32x4 weights = terms[0];
    LANEWISE_UNROLLED for (size_t i = 1; i < std::size(terms); ++i) weights = multiply_add(weights, rest, terms[i]);
    weights *= power_of_two(xsimd::bitwise_cast<int32_t>(shifted));
    store(scores, weights);
    sums += weights;
  }
  return xsimd::reduce_add(sums);
}

template <size_t Vectors>
LANEWISE_INLINE void mix_columns(const float* weights, const TokenVectors& values, size_t column, float* out) {
  F32x4 sums[Vectors];
  LANEWISE_UNROLLED for (size_t v = 0; v < Vectors; ++v) sums[v] = load(out + column + 4 * v);
  const float* value = values.data + column;
  const size_t stride = values.stride;
  LANEWISE_ROLLED for (const float* end = weights + values.count; weights != end; ++weights, value += stride) {
    pin(value);
    const F32x4 weight(*weights);
    LANEWISE_UNROLLED for (size_t v = 0; v < Vectors; ++v) {
      sums[v] = multiply_add(weight, load(value + 4 * v), sums[v]);
      pin(sums[v]);
    }
  }
  LANEWISE_UNROLLED for (size_t v = 0; v < Vectors; ++v) store(out + column + 4 * v, sums[v]);
}

}  // namespace

float weigh_keys(const Scoring& scoring, float* products, size_t count) {
  F32x4 scale(scoring.scale);
  if (scoring.softcap > 0) {
    const F32x4 inner(scoring.scale / scoring.softcap);
    LANEWISE_ROLLED for (size_t i = 0; i < count; i += 4) store(products + i, tanh(load(products + i) * inner));
    scale = F32x4(scoring.softcap);
  }
  const F32x4 lane_largest = scoring.mask ? finish_scores<true>(products, count, scale, scoring.mask)
                                          : finish_scores<false>(products, count, scale, nullptr);
  const float largest = std::max(xsimd::reduce_max(lane_largest), scoring.sink);
  const F32x4 shift(largest == -INFINITY ? 0 : largest);
  float sum = exponentiate(products, count, shift);
  if (scoring.sink != -INFINITY) sum += exp_of_nonpositive(F32x4(scoring.sink) - shift).get(0);
  return sum == 0 ? 0 : 1 / sum;
}

void mask_from_flags(const uint8_t* keep, size_t count, float* mask) {
  for (size_t i = 0; i < count; ++i) mask[i] = keep[i] != 0 ? 0 : -INFINITY;
}

void scale_floats(const float* values, size_t count, float factor, float* out) {
  LANEWISE_ROLLED for (size_t i = 0; i < count; i += 4) {
    store_first(out + i, load(values + i) * F32x4(factor), count - i);
  }
}

void multiply_keys(const float* query, const TokenVectors& keys, float* products) {
  const size_t size = keys.size;
  LANEWISE_ROLLED for (size_t first = 0; first < keys.count; first += 4) {
    const float* key[4];
    F32x4 sums[4];
    LANEWISE_UNROLLED for (size_t k = 0; k < 4; ++k) {
      key[k] = keys.data + std::min(first + k, keys.count - 1) * keys.stride;
      sums[k] = F32x4(0.0F);
    }
    LANEWISE_ROLLED for (size_t i = 0; i != size; i += 4) {
      const F32x4 factor = load(query + i);
      LANEWISE_UNROLLED for (size_t k = 0; k < 4; ++k) sums[k] = multiply_add(factor, load(key[k] + i), sums[k]);
    }
    store_first(products + first, xsimd::haddp(sums), keys.count - first);
  }
}

void mix_values(const float* weights, const TokenVectors& values, float* sums) {
  size_t column = 0;
  LANEWISE_ROLLED for (; column + 32 <= values.size; column += 32) mix_columns<8>(weights, values, column, sums);
  LANEWISE_ROLLED for (; column + 16 <= values.size; column += 16) mix_columns<4>(weights, values, column, sums);
  LANEWISE_ROLLED for (; column < values.size; column += 4) mix_columns<1>(weights, values, column, sums);
}

void add_spans(const TokenVectors& sums, float factor, float* out) {
  LANEWISE_ROLLED for (size_t column = 0; column < sums.size; column += 4) {
    F32x4 total(0.0F);
    LANEWISE_ROLLED for (size_t i = 0; i < sums.count; ++i) total += load(sums.data + i * sums.stride + column);
    store(out + column, total * F32x4(factor));
  }
}

void rotate_pairs(const float* input, const float* cosines, const float* sines, size_t pairs, bool interleaved,
                  float* out) {
  LANEWISE_ROLLED for (size_t pair = 0; pair < pairs; pair += 4) {
    const size_t first = interleaved ? 2 * pair : pair;
    const size_t second = first + (interleaved ? 4 : pairs);
    F32x4 x = load(input + first);
    F32x4 y = load(input + second);
    if (interleaved) {
      const F32x4 low = xsimd::zip_lo(x, y);
      const F32x4 high = xsimd::zip_hi(x, y);
      x = xsimd::zip_lo(low, high);
      y = xsimd::zip_hi(low, high);
    }
    const F32x4 turned_x = x * load(cosines + pair) - y * load(sines + pair);
    const F32x4 turned_y = x * load(sines + pair) + y * load(cosines + pair);
    store(out + first, interleaved ? xsimd::zip_lo(turned_x, turned_y) : turned_x);
    store(out + second, interleaved ? xsimd::zip_hi(turned_x, turned_y) : turned_y);
  }
}

}  // namespace lanewise::kernels

#include "kernels/f32/resize.h"

#include "kernels/vector.h"

namespace lanewise::kernels {
namespace {

void blend_pairs(const float* input, const int32_t* indices, const float* weights, size_t count, size_t length,
                 float* out) {
  LANEWISE_ROLLED for (; count > 0; --count, indices += 2, weights += 2) {
    const float* first = input + indices[0] * length;
    const float* second = input + indices[1] * length;
    const F32x4 first_weight(weights[0]);
    const F32x4 second_weight(weights[1]);
    const auto blend = [&](size_t i) { return load(first + i) * first_weight + load(second + i) * second_weight; };
    size_t left = length;
    LANEWISE_ROLLED for (; left >= 8; left -= 8, first += 8, second += 8, out += 8) {
      pin(first);
      pin(second);
      pin(out);
      const F32x4 low = blend(0);
      const F32x4 high = blend(4);
      store(out, low);
      store(out + 4, high);
    }
    LANEWISE_ROLLED for (size_t i = 0; i < left; i += 4) store_first(out + i, blend(i), left - i);
    out += left;
  }
}

void blend_elements(const float* input, const int32_t* indices, const float* weights, size_t taps, size_t count,
                    float* out) {
  LANEWISE_ROLLED for (; count > 0; --count) {
    float sum = 0;
    LANEWISE_ROLLED for (const float* end = weights + taps; weights < end; ++weights, ++indices) sum +=
        *weights * input[*indices];
    *out++ = sum;
  }
}

template <int Vectors>
LANEWISE_INLINE void blend_vectors(const float* input, const int32_t* indices, const float* weights, size_t taps,
                                   size_t length, size_t count, float* out) {
  F32x4 sums[Vectors];
  LANEWISE_UNROLLED for (F32x4& sum : sums) sum = F32x4(0.0F);
  LANEWISE_ROLLED for (size_t t = 0; t < taps; ++t) {
    const float* item = input + indices[t] * length;
    pin(item);
    LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) sums[v] += load(item + 4 * v) * F32x4(weights[t]);
  }
  LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) store_first(out + 4 * v, sums[v], Vectors == 1 ? count : 4);
}

}  // namespace

void blend_items(const float* input, const int32_t* indices, const float* weights, size_t taps, size_t count,
                 size_t length, float* out) {
  if (length == 1) return blend_elements(input, indices, weights, taps, count, out);
  if (taps == 2) return blend_pairs(input, indices, weights, count, length, out);
  LANEWISE_ROLLED for (; count > 0; --count, indices += taps, weights += taps, out += length) {
    size_t i = 0;
    LANEWISE_ROLLED for (; i + 16 <= length; i += 16)
        blend_vectors<4>(input + i, indices, weights, taps, length, 16, out + i);
    LANEWISE_ROLLED for (; i < length; i += 4)
        blend_vectors<1>(input + i, indices, weights, taps, length, length - i, out + i);
  }
}

}  // namespace lanewise::kernels

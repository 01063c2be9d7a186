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
    const auto blend = [&](size_t i) {
      return multiply_add(load(second + i), second_weight, load(first + i) * first_weight);
    };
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

}  // namespace

void blend_items(const float* input, const int32_t* indices, const float* weights, size_t taps, size_t count,
                 size_t length, float* out) {
  if (taps == 2) return blend_pairs(input, indices, weights, count, length, out);
  LANEWISE_ROLLED for (; count > 0; --count, indices += taps, weights += taps, out += length) {
    LANEWISE_ROLLED for (size_t i = 0; i < length; i += 4) {
      F32x4 sum(0.0F);
      LANEWISE_ROLLED for (size_t t = 0; t < taps; ++t) {
        sum = multiply_add(load(input + indices[t] * length + i), F32x4(weights[t]), sum);
      }
      store_first(out + i, sum, length - i);
    }
  }
}

}  // namespace lanewise::kernels

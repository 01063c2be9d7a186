#include "kernels/f32/boxes.h"

#include <bit>

#include "kernels/vector.h"

namespace lanewise::kernels {

bool overlaps_any(const BoxGroup* groups, size_t count, const float* low, const float* high, float share) {
  const F32x4 lows[] = {F32x4(low[0]), F32x4(low[1])};
  const F32x4 highs[] = {F32x4(high[0]), F32x4(high[1])};
  const F32x4 area = (highs[0] - lows[0]) * (highs[1] - lows[1]);
  const F32x4 zero(0.0F);
  LANEWISE_ROLLED for (; count > 0; --count, ++groups) {
    F32x4 shared[2];
    F32x4 sides[2];
    LANEWISE_UNROLLED for (int axis = 0; axis < 2; ++axis) {
      const F32x4 start = load(groups->low[axis]);
      const F32x4 end = load(groups->high[axis]);
      shared[axis] = at_least(at_most(end, highs[axis]) - at_least(start, lows[axis]), zero);
      sides[axis] = end - start;
    }
    const F32x4 both = shared[0] * shared[1];
    if (xsimd::any((both > zero) & (both / (sides[0] * sides[1] + area - both) > F32x4(share)))) return true;
  }
  return false;
}

size_t filter_scores(const float* scores, size_t count, float least, float* passed, int32_t* positions) {
  size_t found = 0;
  LANEWISE_ROLLED for (size_t first = 0; first < count; first += 4) {
    auto lanes = static_cast<uint32_t>((load(scores + first) >= F32x4(least)).mask());
    LANEWISE_ROLLED for (; lanes != 0; lanes &= lanes - 1) {
      const size_t position = first + std::countr_zero(lanes);
      if (position >= count) break;
      passed[found] = scores[position];
      positions[found++] = static_cast<int32_t>(position);
    }
  }
  return found;
}

}  // namespace lanewise::kernels

#include "kernels/f32/sampling.h"

#include <algorithm>
#include <cmath>

#include "base/interrupt.h"
#include "kernels/f32/map.h"
#include "kernels/f32/math.h"

namespace lanewise::kernels {
namespace {

/// One of the pixels of each of four points. A pixel outside the plane has the offset 0, and no bits in `is_inside`.
struct Tap {
  int32_t offsets[4];
  int32_t is_inside[4];
  float weights[4];
};

/// Folds a coordinate into a line of `size` pixels, with mirrors at the outer pixels' centres or at their edges.
template <bool AtCentres>
float reflected(float coordinate, float size) {
  const double margin = AtCentres ? 0 : 0.5;
  const double period = 2 * (size - 1 + 2 * margin);
  if (period == 0) return 0;
  const double phase = std::fmod(std::fabs(coordinate + margin), period);
  return static_cast<float>(std::min(phase, period - phase) - margin);
}

LANEWISE_INLINE F32x4 within_border(const GridRule& rule, F32x4 x, F32x4 size) {
  if (rule.border == GridRule::Border::kZeros) return x;
  const F32x4 inside = clamp(x, F32x4(0.0F), size - splat<1.0F>());
  if (rule.border == GridRule::Border::kRepeat) return inside;
  x = unless_unusual(inside == x, x, rule.align_corners ? reflected<true> : reflected<false>, x, size);
  return clamp(x, F32x4(0.0F), size - splat<1.0F>());
}

LANEWISE_INLINE F32x4 weight_at(F32x4 distance, size_t reach) {
  const F32x4 one = splat<1.0F>();
  if (reach < 4) return reach == 1 ? one : one - distance;
  const F32x4 near = (splat<1.25F>() * distance - splat<2.25F>()) * distance * distance + one;
  const F32x4 far =
      (((distance - splat<5.0F>()) * distance + splat<8.0F>()) * distance - splat<4.0F>()) * splat<-0.75F>();
  return xsimd::select(distance <= one, near, far);
}

/// Lists the taps of four points, each axis multiplying those of the axes before it. `last` is the last that exists.
void list_taps(const GridRule& rule, const float* points, size_t last, Tap* taps) {
  const size_t axes = rule.axes;
  const size_t reach = rule.reach;
  store(taps->offsets, I32x4(0));
  store(taps->is_inside, I32x4(-1));
  store(taps->weights, splat<1.0F>());
  size_t count = 1;
  LANEWISE_ROLLED for (size_t axis = 0; axis < axes; ++axis, count *= reach) {
    const auto of_point = [&](size_t point) { return points[std::min(point, last) * axes + axes - 1 - axis]; };
    const F32x4 one = splat<1.0F>();
    const F32x4 place = F32x4(of_point(0), of_point(1), of_point(2), of_point(3)) + one;
    const I32x4 pixels(rule.sizes[axis]);
    const F32x4 size = xsimd::to_float(pixels);
    F32x4 x = (rule.align_corners ? place * (size - one) : place * size - one) * splat<0.5F>();
    // Anything farther out is as good as infinitely far, and a NaN counts as that too.
    x = at_most(at_least(splat<-0x1p30F>(), x), splat<0x1p30F>());
    if (reach < 4) x = within_border(rule, x, size);
    const F32x4 first = reach == 1 ? nearest_whole(x) : xsimd::floor(x) - F32x4(reach == 4 ? 1.0F : 0.0F);
    LANEWISE_ROLLED for (size_t i = reach; i-- > 0;) {
      const F32x4 position = first + F32x4(static_cast<float>(i));
      const I32x4 pixel = truncated(within_border(rule, position, size));
      const I32x4 is_inside = xsimd::bitwise_cast((pixel >= I32x4(0)) & (pixel < pixels));
      const F32x4 weight = weight_at(xsimd::abs(position - x), reach);
      LANEWISE_ROLLED for (size_t outer = 0; outer < count; ++outer) {
        Tap& tap = taps[i * count + outer];
        const I32x4 both_inside = load(taps[outer].is_inside) & is_inside;
        store(tap.offsets, (load(taps[outer].offsets) * pixels + (pixel << 2)) & both_inside);
        store(tap.is_inside, both_inside);
        store(tap.weights, load(taps[outer].weights) * weight);
      }
    }
  }
}

void sample_plane(const float* plane, const Tap* tap, size_t taps_each, size_t count, float* out) {
  LANEWISE_ROLLED for (size_t point = 0; point < count; point += 4) {
    F32x4 sum(0.0F);
    LANEWISE_ROLLED for (const Tap* end = tap + taps_each; tap < end; ++tap) {
      const auto at = [&](int lane) { return *moved(plane, tap->offsets[lane]); };
      const F32x4 values = F32x4(at(0), at(1), at(2), at(3)) & xsimd::bitwise_cast<float>(load(tap->is_inside));
      sum = multiply_add(values, load(tap->weights), sum);
    }
    store_first(out + point, sum, count - point);
  }
}

template <int Vectors>
LANEWISE_INLINE void blend_channels(const float* image, const LineTap* rows, size_t row_count, const LineTap* columns,
                                    size_t column_count, size_t count, float* out) {
  F32x4 sums[Vectors];
  LANEWISE_UNROLLED for (F32x4& sum : sums) sum = F32x4(0.0F);
  LANEWISE_ROLLED for (const LineTap* row = rows; row < rows + row_count; ++row) {
    LANEWISE_ROLLED for (const LineTap* column = columns; column < columns + column_count; ++column) {
      const float* pixel = image + row->offset + column->offset;
      pin(pixel);
      const F32x4 weight(row->weight * column->weight);
      LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) sums[v] = multiply_add(load(pixel + 4 * v), weight, sums[v]);
    }
  }
  LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) store_first(out + 4 * v, sums[v], Vectors == 1 ? count : 4);
}

}  // namespace

void sample_planes(const GridRule& rule, const float* points, size_t count, const float* planes, size_t plane_count,
                   float* out, size_t out_stride) {
  size_t taps_each = 1;
  size_t plane_size = 1;
  LANEWISE_ROLLED for (size_t axis = 0; axis < rule.axes; ++axis) {
    taps_each *= rule.reach;
    plane_size *= rule.sizes[axis];
  }
  // A block's taps serve every plane. It is long, so that each plane is still in the cache for most of them.
  constexpr size_t kTaps = 2048;
  Tap taps[kTaps];
  const size_t block = kTaps / taps_each * 4;
  LANEWISE_ROLLED for (size_t first = 0; first < count; first += block) {
    const size_t taken = std::min(block, count - first);
    LANEWISE_ROLLED for (size_t point = 0; point < taken; point += 4) {
      list_taps(rule, points + (first + point) * rule.axes, taken - 1 - point, taps + point / 4 * taps_each);
    }
    LANEWISE_ROLLED for (size_t plane = 0; plane < plane_count; ++plane) {
      sample_plane(planes + plane * plane_size, taps, taps_each, taken, out + plane * out_stride + first);
    }
  }
}

void blend_pixels(const float* image, const LineTap* rows, size_t row_count, const LineTap* columns,
                  size_t column_count, size_t channels, float* out) {
  const auto blend = [&]<int Vectors>() {
    LANEWISE_ROLLED for (; channels >= (Vectors == 1 ? 1 : 4 * Vectors); image += 4 * Vectors, out += 4 * Vectors) {
      if (row_count * column_count > 256) count_steps(row_count * column_count);
      blend_channels<Vectors>(image, rows, row_count, columns, column_count, channels, out);
      channels -= std::min<size_t>(channels, 4 * Vectors);
    }
  };
  blend.operator()<8>();
  blend.operator()<4>();
  blend.operator()<1>();
}

}  // namespace lanewise::kernels

#include "kernels/int8/fitting.h"

#include "kernels/int8/lanes.h"

namespace lanewise::kernels::int8 {
namespace {

/// Four columns of four weights, in 16 bits.
using Weights = std::array<I16x8, 2>;

/// Takes the part that fits out of some weights. Each call takes something of every pair that is not zero.
class Fitter {
 public:
  LANEWISE_INLINE explicit Fitter(Dot dot) : largest_sum_(largest_pair_sum(dot)) {}

  LANEWISE_INLINE I8x16 take(Weights& rest) const {
    const I16x8 low = take(rest[0]);
    return as<int8_t>(narrow(low, take(rest[1]))) ^ as<int8_t>(top_bits_);
  }

 private:
  LANEWISE_INLINE I16x8 take(I16x8& weights) const {
    I16x8 part = xsimd::clip(weights, min_, max_);
    const I32x4 is_too_large = xsimd::bitwise_cast(xsimd::abs(sum_pairs(part)) > largest_sum_);
    part = xsimd::bitwise_andnot(part, as<int16_t>(is_too_large << 16));
    weights -= part;
    return part - min_;
  }

  I32x4 largest_sum_;
  I16x8 min_ = splat<int16_t{INT8_MIN}>();
  I16x8 max_ = splat<int16_t{INT8_MAX}>();
  U8x16 top_bits_ = splat<kTopBit>();
};

LANEWISE_INLINE bool is_zero(const Weights& weights) {
  return equal_bytes(as<uint8_t>(weights[0] | weights[1]), U8x16(0)) == UINT16_MAX;
}

}  // namespace

bool has_extreme_pair(const int8_t* panels, size_t bytes) {
  const I16x8 extreme = as<int16_t>(splat<kTopBit>());
  auto found = I16x8::batch_bool_type(false);
  LANEWISE_ROLLED
  for (size_t at = 0; at < bytes; at += 16) found = found | (as<int16_t>(load(panels + at)) == extreme);
  return xsimd::any(found);
}

bool fit_panel(const PanelLayout& layout, int8_t* panel, size_t columns, const int32_t* offsets, ExtraSteps& extras,
               uint32_t* ends) {
  const Fitter fitter(layout.kernel->dot);
  const size_t width = layout.kernel->panel_columns;
  const size_t length = layout.segment_length;
  for (size_t first = 0; first < width; first += 4) {
    const U8x16 column_mask = first_bytes(4 * std::min<size_t>(columns - std::min(first, columns), 4));
    const U8x16 last_mask = column_mask & as<uint8_t>(Vector<uint32_t>(UINT32_MAX >> (8 * (-length % 4))));
    const I16x8 once = narrow(load(offsets + first), I32x4(0)) - kTopBit;
    const I16x8 twice = xsimd::zip_lo(once, once);
    const Weights offset{xsimd::zip_lo(twice, twice), xsimd::zip_hi(twice, twice)};
    int8_t* step = panel + 4 * first;
    for (size_t segment = 0; segment < layout.segments; ++segment) {
      LANEWISE_ROLLED
      for (size_t at = 0; at < length; at += 4, step += 4 * width) {
        const U8x16 bytes = as<uint8_t>(load(step)) ^ splat<kTopBit>();
        const U8x16 mask = at + 4 < length ? column_mask : last_mask;
        Weights rest{(widen_low(bytes) + offset[0]) & as<int16_t>(xsimd::zip_lo(mask, mask)),
                     (widen_high(bytes) + offset[1]) & as<int16_t>(xsimd::zip_hi(mask, mask))};
        store(step, fitter.take(rest));
        while (!is_zero(rest)) {
          if (extras.count == extras.capacity) return false;
          ExtraStep& extra = extras.steps[extras.count++];
          store(extra.weights, fitter.take(rest));
          extra.segment = static_cast<uint16_t>(segment);
          extra.offset = static_cast<uint16_t>(at);
        }
      }
    }
    *ends++ = static_cast<uint32_t>(extras.count);
  }
  return true;
}

}  // namespace lanewise::kernels::int8

#include "kernels/int8/bounding.h"

#include "kernels/int8/lanes.h"

namespace lanewise::kernels::int8 {
namespace {

/// Four columns of four weights, in 16 bits.
using Weights = std::array<I16x8, 2>;

/// Takes the safe part out of `rest`, and returns it. Each call takes something of every pair that is not zero.
LANEWISE_INLINE I8x16 take_safe_part(Weights& rest) {
  const auto take = [](I16x8& weights) {
    I16x8 part = xsimd::clip(weights, I16x8(INT8_MIN), I16x8(INT8_MAX));
    const I32x4 is_unsafe = xsimd::bitwise_cast(xsimd::abs(dot_pairs(part, I16x8(1))) > -INT8_MIN);
    part = xsimd::bitwise_andnot(part, as<int16_t>(is_unsafe << 16));
    weights -= part;
    return part + kTopBit;
  };
  const I16x8 low = take(rest[0]);
  return as<int8_t>(narrow(low, take(rest[1])) ^ kTopBit);
}

LANEWISE_INLINE bool is_zero(const Weights& weights) {
  return equal_bytes(as<uint8_t>(weights[0] | weights[1]), U8x16(0)) == UINT16_MAX;
}

}  // namespace

bool has_bounded_dot() {
  if (!kHasQuadDot) return false;
  I8x16 weights(-64);
  U8x16 activations(UINT8_MAX);
  pin(weights);
  pin(activations);
  return xsimd::all(dot_byte_pairs(weights, activations) == I16x8(2 * -64 * UINT8_MAX));
}

bool bound_panel(const PanelLayout& layout, int8_t* panel, size_t columns, const int32_t* offsets, ExtraSteps& extras,
                 uint32_t* ends) {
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
        const U8x16 bytes = as<uint8_t>(load(step)) ^ kTopBit;
        const U8x16 mask = at + 4 < length ? column_mask : last_mask;
        Weights rest{(widen_low(bytes) + offset[0]) & as<int16_t>(xsimd::zip_lo(mask, mask)),
                     (widen_high(bytes) + offset[1]) & as<int16_t>(xsimd::zip_hi(mask, mask))};
        store(step, take_safe_part(rest));
        while (!is_zero(rest)) {
          if (extras.count == extras.capacity) return false;
          ExtraStep& extra = extras.steps[extras.count++];
          store(extra.weights, take_safe_part(rest));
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

#include "kernels/int8/resize.h"

#include "kernels/int8/lanes.h"

namespace lanewise::kernels::int8 {
namespace {

constexpr int kWeightBits = 10;
constexpr int32_t kWholePixel = 1 << kWeightBits;

/// Upper left, lower left, upper right, lower right.
using Corners = std::array<U8x16, 4>;

LANEWISE_INLINE Sixteen<int32_t> blend_in_floats(const Corners& corners, float down, float across) {
  const ByteReader reader({});
  Sixteen<float> sum;
  sum.fill(F32x4(0.0F));
  LANEWISE_UNROLLED
  for (size_t corner = 0; corner < corners.size(); ++corner) {
    const Sixteen<float> values = reader.centered(corners[corner]);
    const F32x4 vertical(corner % 2 == 0 ? 1 - down : down);
    const F32x4 horizontal(corner < 2 ? 1 - across : across);
    sum = sixteen([&](int i) { return sum[i] + values[i] * vertical * horizontal; });
  }
  return sixteen([&](int i) { return xsimd::to_int(sum[i] + 0.5F); });
}

LANEWISE_INLINE Sixteen<int32_t> blend_in_fixed_point(const Corners& corners, float down, float across) {
  const auto lower_weight = static_cast<int32_t>(down * kWholePixel);
  const auto right_weight = static_cast<int32_t>(across * kWholePixel);
  Sixteen<int32_t> sum;
  sum.fill(I32x4(-(kTopBit << 2 * kWeightBits)));
  LANEWISE_UNROLLED
  for (size_t corner = 0; corner < corners.size(); ++corner) {
    const Sixteen<int32_t> values = spread(corners[corner] ^ kTopBit);
    const I32x4 weight((corner % 2 == 0 ? kWholePixel - lower_weight : lower_weight) *
                       (corner < 2 ? kWholePixel - right_weight : right_weight));
    sum = sixteen([&](int i) { return sum[i] + values[i] * weight; });
  }
  constexpr int32_t kHalf = kWholePixel * kWholePixel / 2;
  return sixteen([&](int i) { return ((sum[i] + kHalf + (sum[i] >> 31)) >> 2 * kWeightBits) + kTopBit; });
}

}  // namespace

void interpolate_columns(const ResizeRow& row, const uint8_t* input, float* reals) {
  const ByteReader reader({row.flip, row.flip});
  const size_t channels = row.channels;
  for (const Between column : row.columns) {
    const F32x4 fraction(column.fraction);
    LANEWISE_ROLLED
    for (size_t channel = 0; channel < channels; channel += 16) {
      const Sixteen<float> left = reader.centered(load(input + column.lower + channel));
      const Sixteen<float> right = reader.centered(load(input + column.upper + channel));
      float* to = reals + channel;
      pin(to);
      LANEWISE_UNROLLED
      for (size_t i = 0; i < left.size(); ++i) store(to + 4 * i, left[i] + (right[i] - left[i]) * fraction);
    }
    reals += channels;
  }
}

void interpolate_rows(const ResizeRow& row, const float* lower, const float* upper, float fraction, uint8_t* output) {
  const ByteRounder rounder({.zero_point = row.flip});
  const size_t count = row.columns.size() * row.channels;
  const U8x16 flip(row.flip);
  const I32x4 nudge = splat<1>();
  LANEWISE_ROLLED
  for (size_t at = 0; at < count; at += 16, lower += 16, upper += 16) {
    pin(lower);
    pin(upper);
    const Sixteen<int32_t> rounded = sixteen([&](int i) {
      const F32x4 start = load(lower + 4 * i);
      return rounder.round(start + (load(upper + 4 * i) - start) * fraction, nudge);
    });
    store_bytes(output + at, saturate(rounded) ^ flip, count - at);
  }
}

void interpolate_exactly(const ResizeRow& row, const uint8_t* image, const Between& rows, uint8_t* output) {
  for (const Between column : row.columns) {
    LANEWISE_ROLLED
    for (size_t channel = 0; channel < row.channels; channel += 16) {
      const uint8_t* upper = image + rows.lower + channel;
      const uint8_t* lower = image + rows.upper + channel;
      const Corners corners{load(upper + column.lower), load(lower + column.lower), load(upper + column.upper),
                            load(lower + column.upper)};
      const Sixteen<int32_t> results = row.flip == 0 ? blend_in_floats(corners, rows.fraction, column.fraction)
                                                     : blend_in_fixed_point(corners, rows.fraction, column.fraction);
      store_bytes(output + channel, saturate(results) ^ row.flip, row.channels - channel);
    }
    output += row.channels;
  }
}

}  // namespace lanewise::kernels::int8

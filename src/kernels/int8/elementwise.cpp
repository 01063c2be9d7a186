#include "kernels/int8/elementwise.h"

#include <bit>
#include <cmath>

#include "kernels/int8/lanes.h"

namespace lanewise::kernels::int8 {
namespace {

/// `multiply_rounding_twice` for four numbers and one multiplier.
class FixedPointScale {
 public:
  LANEWISE_INLINE explicit FixedPointScale(Multiplier multiplier)
      : value_(multiplier.value),
        left_(std::max(multiplier.shift, 0)),
        right_(std::max(-multiplier.shift, 0)),
        mask_(static_cast<int32_t>((1U << right_) - 1)) {}

  LANEWISE_INLINE I32x4 operator()(I32x4 x) const {
    const I32x4 product = doubling_high_product(x << left_, value_);
    return (product >> right_) - xsimd::bitwise_cast((product & mask_) > (mask_ >> 1) - (product >> 31));
  }

 private:
  I32x4 value_;
  int32_t left_;
  int32_t right_;
  I32x4 mask_;
};

struct BinaryBlock {
  size_t rows;
  size_t columns;
  OperandRows a;
  OperandRows b;
  uint8_t* output;
  size_t output_stride;
};

/// `apply` turns sixteen stored bytes of each operand into rounded results.
template <class Apply>
LANEWISE_INLINE void for_each_vector(BinaryBlock block, const ByteRounder& rounder, U8x16 flip, const Apply& apply) {
  for (size_t row = 0; row < block.rows; ++row) {
    const uint8_t* a = block.a.data + row * block.a.stride;
    const uint8_t* b = block.b.data + row * block.b.stride;
    uint8_t* output = block.output + row * block.output_stride;
    LANEWISE_ROLLED
    for (size_t at = 0; at < block.columns; at += 16) {
      const U8x16 left = block.a.repeats ? U8x16(*a) : load(a + at);
      const U8x16 right = block.b.repeats ? U8x16(*b) : load(b + at);
      store_bytes(output + at, rounder.bytes(apply(left, right)) ^ flip, block.columns - at);
    }
  }
}

template <bool kAdds>
void combine_in_floats(const BinaryRule& rule, const BinaryBlock& block) {
  const ByteRounder rounder(rule.output.range);
  const ByteReader a_reader(rule.a);
  const ByteReader b_reader(rule.b);
  const F32x4 a_scale(rule.a_scale);
  const F32x4 b_scale(rule.b_scale);
  for_each_vector(block, rounder, rule.output.flip, [&](U8x16 left, U8x16 right) {
    const Sixteen<float> a = a_reader.centered(left);
    const Sixteen<float> b = b_reader.centered(right);
    return sixteen(
        [&](int i) { return rounder.round(kAdds ? a[i] * a_scale + b[i] * b_scale : a[i] * b[i] * a_scale); });
  });
}

void combine_in_fixed_point(const BinaryRule& rule, const BinaryBlock& block) {
  const FixedPointScale a_scale(rule.a_multiplier);
  const FixedPointScale b_scale(rule.b_multiplier);
  const FixedPointScale output_scale(rule.output_multiplier);
  for_each_vector(block, ByteRounder(rule.output.range), rule.output.flip, [&](U8x16 left, U8x16 right) {
    Sixteen<int32_t> results = spread(left ^ rule.a.flip);
    const Sixteen<int32_t> others = spread(right ^ rule.b.flip);
    LANEWISE_ROLLED
    for (size_t i = 0; i < results.size(); ++i) {
      const I32x4 a = results[i] - rule.a.zero_point;
      const I32x4 b = others[i] - rule.b.zero_point;
      const bool adds = rule.kind == BinaryRule::Kind::kFixedPointSum;
      const I32x4 result = output_scale(adds ? a_scale(a * rule.a_raise) + b_scale(b * rule.b_raise) : a * b);
      results[i] = xsimd::min(result, I32x4(INT16_MAX)) + rule.output.range.zero_point;
    }
    return results;
  });
}

template <bool kMultiplies>
void quantize_with(const QuantizeRule& rule, const float* from, size_t count, uint8_t* to) {
  const ByteRounder rounder(rule.output.range);
  const F32x4 scale(rule.scale);
  const F32x4 offset(rule.offset);
  const I32x4 nudge(rule.ties_away ? 1 : 0);
  const U8x16 flip(rule.output.flip);
  const F32x4 low = splat<float{INT16_MIN}>();
  const F32x4 high = splat<float{INT16_MAX}>();
  LANEWISE_ROLLED
  for (size_t at = 0; at < count; at += 16) {
    const U8x16 bytes = rounder.bytes(sixteen([&](int i) {
      const F32x4 real = load(from + at + 4 * i);
      const F32x4 scaled = kMultiplies ? real * scale + offset : real / scale;
      return rounder.round(clamp(scaled & xsimd::bitwise_cast(!xsimd::isnan(scaled)), low, high), nudge);
    }));
    store_bytes(to + at, bytes ^ flip, count - at);
  }
}

}  // namespace

void combine(const BinaryRule& rule, size_t rows, size_t columns, OperandRows a, OperandRows b, uint8_t* output,
             size_t output_stride) {
  static constexpr std::array kByKind{combine_in_floats<true>, combine_in_floats<false>, combine_in_fixed_point,
                                      combine_in_fixed_point};
  kByKind[static_cast<size_t>(rule.kind)](rule, {rows, columns, a, b, output, output_stride});
}

ByteTable ByteTable::of(const uint8_t* entries) {
  ByteTable table{.is_flip = true};
  LANEWISE_ROLLED
  for (size_t i = 0; i < table.entries.size(); ++i) {
    table.entries[i] = entries[i];
    table.is_flip &= (entries[i] ^ i) == entries[0];
  }
  return table;
}

// Sixteen swizzles for each vector are no faster than these scalar loads.
void ByteTable::apply(const uint8_t* from, size_t count, uint8_t* to) const {
  size_t at = 0;
  if (is_flip) {
    const U8x16 flip(entries[0]);
    LANEWISE_ROLLED
    for (; at + 16 <= count; at += 16) store(to + at, load(from + at) ^ flip);
  }
  LANEWISE_ROLLED
  for (; at + 8 <= count; at += 8) {
    uint64_t bytes = 0;
    std::memcpy(&bytes, from + at, sizeof bytes);
    uint8_t* eight = to + at;
    pin(eight);
    LANEWISE_UNROLLED
    for (size_t i = 0; i < 8; ++i) eight[i] = entries[bytes >> 8 * i & UINT8_MAX];
  }
  LANEWISE_ROLLED
  for (; at < count; ++at) to[at] = entries[from[at]];
}

void quantize(const QuantizeRule& rule, const float* from, size_t count, uint8_t* to) {
  (rule.multiplies ? quantize_with<true> : quantize_with<false>)(rule, from, count, to);
}

void dequantize(const ByteInput& input, float scale, const uint8_t* from, size_t count, float* to) {
  const ByteReader reader(input);
  LANEWISE_ROLLED
  for (size_t at = 0; at < count; at += 16) {
    const Sixteen<float> reals = reader.centered(load(from + at));
    LANEWISE_UNROLLED
    for (size_t i = 0; i < reals.size(); ++i) {
      if (at + 4 * i < count) store_first(to + at + 4 * i, reals[i] * scale, count - at - 4 * i);
    }
  }
}

// The bits of positive floats are ordered as signed integers, and those of negative ones, by magnitude, as unsigned
// integers. Either way a NaN comes last.
RealBounds widen_bounds(RealBounds bounds, const float* from, size_t count) {
  auto low = std::bit_cast<uint32_t>(bounds.min) | std::bit_cast<uint32_t>(-0.0F);
  auto high = std::bit_cast<int32_t>(std::fabs(bounds.max));
  Sixteen<uint32_t> lows;
  Sixteen<int32_t> highs;
  lows.fill(Vector<uint32_t>(low));
  highs.fill(I32x4(high));
  const float* const end = from + count;
  LANEWISE_ROLLED
  for (; end - from >= 16; from += 16) {
    pin(from);
    LANEWISE_UNROLLED
    for (size_t i = 0; i < lows.size(); ++i) {
      const F32x4 reals = load(from + 4 * i);
      lows[i] = xsimd::max(lows[i], as<uint32_t>(reals));
      highs[i] = xsimd::max(highs[i], as<int32_t>(reals));
    }
  }
  low = xsimd::reduce_max(xsimd::max(xsimd::max(lows[0], lows[1]), xsimd::max(lows[2], lows[3])));
  high = xsimd::reduce_max(xsimd::max(xsimd::max(highs[0], highs[1]), xsimd::max(highs[2], highs[3])));
  LANEWISE_ROLLED
  for (; from != end; ++from) {
    low = std::max(low, std::bit_cast<uint32_t>(*from));
    high = std::max(high, std::bit_cast<int32_t>(*from));
  }
  bounds = {std::bit_cast<float>(low), std::bit_cast<float>(high)};
  return bounds.min <= bounds.max ? bounds : RealBounds{NAN, NAN};
}

}  // namespace lanewise::kernels::int8

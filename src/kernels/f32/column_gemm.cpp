#include "kernels/f32/column_gemm.h"

#include <algorithm>
#include <array>

#include "base/interrupt.h"
#include "kernels/f32/magnitudes.h"
#include "kernels/f32/math.h"
#include "kernels/int8/instructions.h"

namespace lanewise::kernels {
namespace {

using int8::as;
using int8::I16x8;
using Eight = std::array<F32x4, 2>;

/// Each reader gives eight neighbouring weights as floats, before their scale.
struct FloatReader {
  using Stored = float;
  explicit FloatReader(const ColumnMatrix& /*matrix*/) {}
  LANEWISE_INLINE Eight operator()(const float* from) const { return {load(from), load(from + 4)}; }
};

/// A half whose bits are moved to their places in a float is 2^112 times too small, subnormal or not.
struct HalfReader {
  using Stored = int16_t;
  explicit HalfReader(const ColumnMatrix& /*matrix*/) {}
  LANEWISE_INLINE Eight operator()(const int16_t* from) const {
    const I16x8 halves = load(from);
    const I16x8 low = halves << 13;
    const I16x8 high = (halves >> 3) & kept_bits;
    return {as<float>(xsimd::zip_lo(low, high)) * factor, as<float>(xsimd::zip_hi(low, high)) * factor};
  }

  I16x8 kept_bits = splat<static_cast<int16_t>(0x8fff)>();
  F32x4 factor = splat<0x1p112F>();
};

/// An unsigned byte under the upper half of 2^23 is the float 2^23 + byte.
struct ByteReader {
  using Stored = uint8_t;
  explicit ByteReader(const ColumnMatrix& matrix)
      : flip(static_cast<int16_t>(matrix.element == ColumnMatrix::Element::kInt8 ? 0x80 : 0)),
        zero(0x1p23F + static_cast<float>(matrix.zero_point + flip.get(0))) {}
  LANEWISE_INLINE Eight operator()(const uint8_t* from) const {
    const I16x8 words = int8::load_widened(from) ^ flip;
    return {as<float>(xsimd::zip_lo(words, upper)) - zero, as<float>(xsimd::zip_hi(words, upper)) - zero};
  }

  I16x8 flip;
  F32x4 zero;
  I16x8 upper = splat<int16_t{0x4b00}>();
};

/// Four columns, `step` apart, from `column` on. The last before `end` stands in for those after it.
LANEWISE_INLINE std::array<size_t, 4> four_columns(size_t column, size_t step, size_t end) {
  std::array<size_t, 4> columns;
  LANEWISE_UNROLLED for (size_t i = 0; i < 4; ++i) columns[i] = std::min(column + i * step, end - 1);
  return columns;
}

template <class Stored>
LANEWISE_INLINE std::array<const Stored*, 4> starts_of(const ColumnMatrix& matrix, std::array<size_t, 4> columns) {
  std::array<const Stored*, 4> starts;
  LANEWISE_UNROLLED for (size_t i = 0; i < 4; ++i) {
    starts[i] = static_cast<const Stored*>(matrix.data) + columns[i] * matrix.depth;
  }
  return starts;
}

/// Takes one column from each quarter of the range at a time. Memory delivers those four long streams twice as fast as
/// the short ones of neighbouring columns. `sums_of` gives the four products with the row.
template <class Stored, class Sums>
LANEWISE_INLINE void multiply_quarters(const ColumnMatrix& matrix, const GemmCall& p, const Sums& sums_of) {
  const size_t quarter = (p.last_column - p.first_column + 3) / 4;
  LANEWISE_ROLLED for (size_t column = p.first_column; column < p.first_column + quarter; ++column) {
    const std::array<size_t, 4> columns = four_columns(column, quarter, p.last_column);
    const F32x4 totals = sums_of(starts_of<Stored>(matrix, columns));
    LANEWISE_UNROLLED for (size_t i = 0; i < 4; ++i) p.out[columns[i]] = totals.get(i);
  }
}

template <class Reader>
[[gnu::noinline]] void multiply(const ColumnMatrix& matrix, const GemmCall& p) {
  const Reader read(matrix);
  const float* const end = p.a + matrix.depth;
  multiply_quarters<typename Reader::Stored>(matrix, p, [&](auto weights) {
    F32x4 sums[4];
    LANEWISE_UNROLLED for (F32x4& sum : sums) sum = F32x4(0.0F);
    LANEWISE_ROLLED for (const float* a = p.a; a != end; a += 8) {
      const F32x4 low = load(a);
      const F32x4 high = load(a + 4);
      LANEWISE_UNROLLED for (size_t i = 0; i < 4; ++i) {
        const Eight eight = read(weights[i]);
        sums[i] += multiply_add(eight[0], low, eight[1] * high);
        pin(sums[i]);
        weights[i] += 8;
      }
    }
    return xsimd::haddp(sums);
  });
}

/// A row as two digits of 14 bits for each value, which 16-bit products take far faster than bytes become floats.
struct SplitRow {
  /// Up to here a lane's sum fits 32 bits.
  static constexpr size_t kMaxDepth = 4096;
  static constexpr float kBase = 1 << 14;
  /// A value this far below the largest still keeps 16 bits.
  static constexpr float kResolvedRange = 1 << 10;

  /// The unit is a power of two, so that scaling rounds nothing.
  SplitRow(const float* row, size_t depth, float largest)
      : unit(std::bit_cast<float>(std::bit_cast<uint32_t>(largest) & 0x7f800000U) / (kBase / 4)) {
    const F32x4 factor(1 / unit);
    LANEWISE_ROLLED for (size_t k = 0; k != depth; k += 8) {
      I32x4 parts[2][2];
      LANEWISE_UNROLLED for (size_t half = 0; half < 2; ++half) {
        const F32x4 scaled = load(row + k + 4 * half) * factor;
        const F32x4 whole = nearest_whole(scaled);
        parts[0][half] = truncated(whole);
        parts[1][half] = truncated(nearest_whole((scaled - whole) * splat<kBase>()));
      }
      LANEWISE_UNROLLED for (size_t digit = 0; digit < 2; ++digit) {
        store(digits + 2 * k + 8 * digit, int8::narrow(parts[digit][0], parts[digit][1]));
        sums[digit] += int8::sum_pairs(load(digits + 2 * k + 8 * digit));
      }
    }
  }

  /// What one of a high digit is worth.
  float unit;
  I32x4 sums[2] = {I32x4(0), I32x4(0)};
  /// Eight high ones, and then their eight low ones.
  int16_t digits[2 * kMaxDepth];
};

template <class Byte>
void multiply_bytes(const ColumnMatrix& matrix, const GemmCall& p) {
  const size_t depth = matrix.depth;
  const float largest = largest_magnitude(p.a, depth);
  if (depth > SplitRow::kMaxDepth || !(largest < 1e30F) || has_outliers(p.a, depth, largest / SplitRow::kResolvedRange))
    return multiply<ByteReader>(matrix, p);
  SplitRow row(p.a, depth, largest);
  for (I32x4& sum : row.sums) sum *= I32x4(-matrix.zero_point);
  multiply_quarters<Byte>(matrix, p, [&](auto weights) {
    I32x4 sums[4][2];
    LANEWISE_UNROLLED for (size_t i = 0; i < 8; ++i) sums[i / 2][i % 2] = row.sums[i % 2];
    const int16_t* digits = row.digits;
    LANEWISE_ROLLED for (size_t k = 0; k != depth; k += 8, digits += 16) {
      pin(digits);
      const I16x8 high = load(digits);
      const I16x8 low = load(digits + 8);
      LANEWISE_UNROLLED for (size_t i = 0; i < 4; ++i) {
        const I16x8 eight = int8::load_widened(weights[i] + k);
        pin(sums[i][0] += int8::dot_pairs(eight, high));
        pin(sums[i][1] += int8::dot_pairs(eight, low));
      }
    }
    F32x4 reals[4];
    LANEWISE_UNROLLED for (size_t i = 0; i < 4; ++i) reals[i] =
        multiply_add(xsimd::to_float(sums[i][1]), splat<1 / SplitRow::kBase>(), xsimd::to_float(sums[i][0]));
    return xsimd::haddp(reals) * F32x4(row.unit);
  });
}

void finish_sums(const ColumnMatrix& matrix, const GemmCall& p) {
  LANEWISE_ROLLED for (size_t column = p.first_column; column < p.last_column; column += 4) {
    const size_t left = p.last_column - column;
    // The columns after the range may be another thread's.
    float sums[4] = {};
    LANEWISE_UNROLLED for (size_t i = 0; i < 4; ++i) sums[i] = p.out[column + std::min(i, left - 1)];
    const F32x4 result = load(sums) * load(matrix.scales + column) + load(matrix.bias + column);
    store_first(p.out + column, clamp(result, F32x4(p.min), F32x4(p.max)), left);
  }
}

LANEWISE_INLINE void store_transposed(F32x4 a, F32x4 b, F32x4 c, F32x4 d, F32x4 scales, float* to, size_t width) {
  const F32x4 ac_low = xsimd::zip_lo(a, c);
  const F32x4 bd_low = xsimd::zip_lo(b, d);
  store(to, xsimd::zip_lo(ac_low, bd_low) * scales);
  store(to + width, xsimd::zip_hi(ac_low, bd_low) * scales);
  const F32x4 ac_high = xsimd::zip_hi(a, c);
  const F32x4 bd_high = xsimd::zip_hi(b, d);
  store(to + 2 * width, xsimd::zip_lo(ac_high, bd_high) * scales);
  store(to + 3 * width, xsimd::zip_hi(ac_high, bd_high) * scales);
}

template <class Reader>
void pack(const ColumnMatrix& matrix, size_t first, size_t count, float* packed) {
  const Reader read(matrix);
  const size_t depth = matrix.depth;
  LANEWISE_ROLLED for (size_t column = 0; column < count; column += 4) {
    const size_t panel = column & ~size_t{7};
    const size_t width = panel_width(panel, count);
    const auto weights = starts_of<typename Reader::Stored>(matrix, four_columns(first + column, 1, first + count));
    const F32x4 scales = load(matrix.scales + first + column);
    float* to = packed + panel * (depth + 1) + column % 8;
    store(to, load(matrix.bias + first + column));
    to += width;
    LANEWISE_ROLLED for (size_t k = 0; k != depth; k += 8, to += 8 * width) {
      const Eight a = read(weights[0] + k);
      const Eight b = read(weights[1] + k);
      const Eight c = read(weights[2] + k);
      const Eight d = read(weights[3] + k);
      store_transposed(a[0], b[0], c[0], d[0], scales, to, width);
      store_transposed(a[1], b[1], c[1], d[1], scales, to + 4 * width, width);
    }
  }
}

/// By the element.
constexpr std::array kMultipliers = {multiply<FloatReader>, multiply<HalfReader>, multiply_bytes<int8_t>,
                                     multiply_bytes<uint8_t>};
constexpr std::array kPackers = {pack<FloatReader>, pack<HalfReader>, pack<ByteReader>, pack<ByteReader>};

}  // namespace

HalfCensus count_odd_halves(const uint16_t* halves, size_t count) {
  constexpr uint32_t kInfinity = 0x7c00;
  constexpr uint32_t kLeastNormal = 0x400;
  HalfCensus census;
  for (size_t i = 0; i < count; ++i) {
    const uint32_t magnitude = halves[i] & 0x7fffU;
    census.subnormal += magnitude - 1 < kLeastNormal - 1 ? 1 : 0;
    census.not_finite += magnitude >= kInfinity ? 1 : 0;
  }
  return census;
}

void multiply_columns(const ColumnMatrix& matrix, const GemmCall& product) {
  count_steps(uint64_t{matrix.depth} * (product.last_column - product.first_column) / 64);
  kMultipliers[static_cast<size_t>(matrix.element)](matrix, product);
  finish_sums(matrix, product);
}

void pack_columns(const ColumnMatrix& matrix, size_t first, size_t count, float* packed) {
  kPackers[static_cast<size_t>(matrix.element)](matrix, first, count, packed);
}

}  // namespace lanewise::kernels

#include "kernels/int8/finishing.h"

#include "kernels/int8/lanes.h"

namespace lanewise::kernels::int8 {
namespace {

/// `round(sums, column)` gives four results with their zero point.
template <class Round>
LANEWISE_INLINE void write_bytes(SumBlock sums, const ByteRounder& rounder, OutputRows output, const Round& round) {
  for (size_t row = 0; row < sums.rows; ++row) {
    const int32_t* from = sums.data + row * sums.stride;
    uint8_t* to = static_cast<uint8_t*>(output.data) + row * output.stride;
    LANEWISE_ROLLED
    for (size_t column = 0; column < sums.columns; column += 8) {
      const I16x8 words = narrow(round(load(from + column), column), round(load(from + column + 4), column + 4));
      store_bytes(to + column, rounder.clamp(narrow(words, words)), std::min<size_t>(8, sums.columns - column));
    }
  }
}

}  // namespace

void add_outer_product(const SumBlock& sums, const int32_t* row_values, size_t row_step, const int32_t* column_values) {
  const size_t columns = sums.columns;
  for (size_t row = 0; row < sums.rows; ++row) {
    const I32x4 factor(row_values[row * row_step]);
    int32_t* data = sums.data + row * sums.stride;
    LANEWISE_ROLLED
    for (size_t c = 0; c < columns; c += 4) store(data + c, load(data + c) + factor * load(column_values + c));
  }
}

void requantize_sums(const SumBlock& sums, const float* scales, const ByteRange& range, OutputRows output) {
  const ByteRounder rounder(range);
  write_bytes(sums, rounder, output, [&](I32x4 sum, size_t column) {
    return rounder.round_any(xsimd::to_float(sum) * load(scales + column));
  });
}

void requantize_sums_exactly(const SumBlock& sums, const FixedPointColumns& columns, const ByteRange& range,
                             OutputRows output) {
  const ByteRounder rounder(range);
  write_bytes(sums, rounder, output, [&rounder, columns](I32x4 sum, size_t c) {
    const I32x4 product = doubling_high_product(sum * load(columns.raises + c), load(columns.values + c));
    const I32x4 mask = load(columns.remainder_masks + c);
    const I32x4 remainder = product & mask;
    // Without its remainder, the product is exact as a float unless its quotient saturates anyway.
    const I32x4 quotient = rounder.round_any(xsimd::to_float(product - remainder) * load(columns.units + c));
    return quotient - xsimd::bitwise_cast(remainder > (mask >> 1) - (product >> 31));
  });
}

void dequantize_sums(const SumBlock& sums, const RealScaling& scaling, OutputRows output) {
  const size_t columns = sums.columns;
  const float* scales = scaling.scales;
  const float* bias = scaling.bias;
  const F32x4 min(scaling.min);
  const F32x4 max(scaling.max);
  for (size_t row = 0; row < sums.rows; ++row) {
    const F32x4 row_scale(scaling.row_scales[row * scaling.row_step]);
    const int32_t* from = sums.data + row * sums.stride;
    float* to = moved(static_cast<float*>(output.data), static_cast<ptrdiff_t>(row * output.stride));
    LANEWISE_ROLLED
    for (size_t c = 0; c < columns; c += 4) {
      const F32x4 real = xsimd::to_float(load(from + c)) * (row_scale * load(scales + c)) + load(bias + c);
      store_first(to + c, clamp(real, min, max), columns - c);
    }
  }
}

}  // namespace lanewise::kernels::int8

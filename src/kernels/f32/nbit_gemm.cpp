// A lane holds one word of a column's weights. Shifting and masking it leaves two weights as 16-bit numbers, half a
// word apart in depth, and the rounded rows are stored in pairs to match.

#include "kernels/f32/nbit_gemm.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/int8/instructions.h"

namespace lanewise::kernels {
namespace {

using int8::as;

constexpr size_t kVectors = kBlockPanelColumns / 4;
constexpr size_t kTileRows = 3;
/// A value this many times smaller than its block's largest is still rounded to within 0.1% of itself.
constexpr float kResolvedRange = 64;

/// Stores 16 consecutive integers as the pairs that weights of `bits` bits meet.
LANEWISE_INLINE void store_pairs(const I32x4 (&numbers)[4], size_t bits, int32_t* to) {
  LANEWISE_UNROLLED for (size_t half = 0; half < 2; ++half) {
    I32x4 low = bits == 2 ? numbers[half] : numbers[2 * half];
    I32x4 high = bits == 2 ? numbers[half + 2] : numbers[2 * half + 1];
    if (bits == 8) {
      const auto first = as<int64_t>(low);
      const auto second = as<int64_t>(high);
      low = as<int32_t>(xsimd::zip_lo(first, second));
      high = as<int32_t>(xsimd::zip_hi(first, second));
    }
    store(to + 4 * half, (low & I32x4(0xffff)) | high << 16);
  }
}

/// NaN if any value is.
LANEWISE_INLINE float largest_magnitude(const float* values, size_t size) {
  // Compared as integers, a NaN is the largest.
  I32x4 magnitudes(std::bit_cast<int32_t>(1e-30F));
  LANEWISE_ROLLED for (size_t i = 0; i < size; i += 4) {
    magnitudes = xsimd::max(magnitudes, as<int32_t>(xsimd::abs(load(values + i))));
  }
  return std::bit_cast<float>(xsimd::reduce_max(magnitudes));
}

/// Whether at least half of the values that are not zero lie too far below the largest. The weights of the large ones
/// may be zero, and the result then depends on the small ones alone.
LANEWISE_INLINE bool has_outliers(const float* values, size_t size, float largest) {
  const F32x4 least_resolved(largest / kResolvedRange);
  I32x4 resolved(0);
  I32x4 present(0);
  LANEWISE_ROLLED for (size_t i = 0; i < size; i += 4) {
    const F32x4 magnitudes = xsimd::abs(load(values + i));
    resolved -= as<int32_t>(xsimd::bitwise_cast(magnitudes >= least_resolved));
    present -= as<int32_t>(xsimd::bitwise_cast(magnitudes != F32x4(0.0F)));
  }
  const int32_t count = xsimd::reduce_add(present);
  return count != 0 && 2 * xsimd::reduce_add(resolved) <= count;
}

LANEWISE_INLINE void round_block(const float* values, size_t size, float largest, size_t bits, int32_t* rounded) {
  const F32x4 factor(INT16_MAX / largest);
  // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
  const F32x4 magic(0x1.8p23F);
  I32x4 sums(0);
  LANEWISE_ROLLED for (size_t i = 0; i < size; i += 16, rounded += 8) {
    I32x4 numbers[4];
    LANEWISE_UNROLLED for (size_t v = 0; v < 4; ++v) {
      numbers[v] = as<int32_t>(load(values + i + 4 * v) * factor + magic) - as<int32_t>(magic);
      sums += numbers[v];
    }
    store_pairs(numbers, bits, rounded);
  }
  rounded[0] = std::bit_cast<int32_t>(largest / INT16_MAX);
  rounded[1] = std::bit_cast<int32_t>(xsimd::reduce_add(xsimd::to_float(sums)));
}

/// The values of one block of a row. A last block that is short is filled up with zeros in `padded`.
LANEWISE_INLINE const float* block_values(const BlockFormat& format, const float* row, size_t block, float* padded) {
  const size_t first = block * format.block_size;
  if (format.depth - first >= format.block_size) return row + first;
  std::fill(std::copy(row + first, row + format.depth, padded), padded + format.block_size, 0.0F);
  return padded;
}

/// Adds one block's integer products to `sums`, and moves the pointers past them.
template <int Bits, size_t Rows>
LANEWISE_INLINE void accumulate(I32x4 (&sums)[Rows][kVectors], const int32_t* (&pairs)[Rows], const int32_t*& weights,
                                size_t words, I32x4 mask) {
  constexpr int kPairsPerWord = 16 / Bits;
  const int32_t* end = weights + words * kBlockPanelColumns;
  LANEWISE_ROLLED do {
    Vector<uint16_t> packed[kVectors];
    LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) packed[v] = as<uint16_t>(load(weights + 4 * v));
    LANEWISE_UNROLLED for (int pair = 0; pair < kPairsPerWord; ++pair) {
      Vector<int16_t> unpacked[kVectors];
      LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) {
        const I32x4 shifted = as<int32_t>(packed[v] >> (Bits * pair));
        unpacked[v] = as<int16_t>(pair == kPairsPerWord - 1 ? shifted : shifted & mask);
      }
      LANEWISE_UNROLLED for (size_t r = 0; r < Rows; ++r) {
        const auto factors = as<int16_t>(I32x4(pairs[r][pair]));
        LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) {
          sums[r][v] += int8::dot_pairs(unpacked[v], factors);
          kernels::pin(sums[r][v]);
        }
      }
    }
    weights += kBlockPanelColumns;
    kernels::pin(weights);
    LANEWISE_UNROLLED for (size_t r = 0; r < Rows; ++r) {
      pairs[r] += kPairsPerWord;
      kernels::pin(pairs[r]);
    }
  }
  while (weights != end);
}

LANEWISE_INLINE F32x4 load_reals(const int32_t* from) { return as<float>(load(from)); }

template <int Bits, size_t Rows>
void multiply_tile(const BlockFormat& format, const std::byte* rounded, const std::byte* panel, float* out,
                   size_t stride, size_t columns) {
  const auto* weights = reinterpret_cast<const int32_t*>(panel);
  const int32_t* pairs[Rows];
  F32x4 totals[Rows][kVectors];
  LANEWISE_UNROLLED for (size_t r = 0; r < Rows; ++r) {
    pairs[r] = reinterpret_cast<const int32_t*>(rounded + r * format.row_bytes());
    LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) totals[r][v] = load_reals(weights + 4 * v);
  }
  weights += kBlockPanelColumns;
  I32x4 mask(((1 << Bits) - 1) * 0x10001);
  F32x4 middle(1 << (Bits - 1));
  kernels::pin(mask);
  kernels::pin(middle);
  const size_t words = format.block_words();
  const bool has_zero_points = format.has_zero_points;
  LANEWISE_ROLLED for (size_t left = format.blocks; left > 0; --left) {
    I32x4 sums[Rows][kVectors];
    LANEWISE_UNROLLED for (size_t r = 0; r < Rows; ++r) {
      LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) sums[r][v] = I32x4(0);
    }
    accumulate<Bits>(sums, pairs, weights, words, mask);
    LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) {
      const F32x4 scales = load_reals(weights + 4 * v);
      const F32x4 zero_points = has_zero_points ? load_reals(weights + kBlockPanelColumns + 4 * v) : middle;
      LANEWISE_UNROLLED for (size_t r = 0; r < Rows; ++r) {
        const F32x4 centred = xsimd::to_float(sums[r][v]) - zero_points * as<float>(I32x4(pairs[r][1]));
        totals[r][v] = multiply_add(centred, scales * as<float>(I32x4(pairs[r][0])), totals[r][v]);
        kernels::pin(totals[r][v]);
      }
    }
    weights += (has_zero_points ? 2 : 1) * kBlockPanelColumns;
    LANEWISE_UNROLLED for (size_t r = 0; r < Rows; ++r) pairs[r] += 2;
  }
  LANEWISE_UNROLLED for (size_t r = 0; r < Rows; ++r) {
    LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) {
      if (columns > 4 * v) store_first(out + r * stride + 4 * v, totals[r][v], columns - 4 * v);
    }
  }
}

/// Adds the products of one row's wide blocks to its `columns` results from one panel. `wide` is their list.
template <int Bits>
void add_wide_blocks(const BlockFormat& format, const float* row, const uint32_t* wide, const std::byte* panel,
                     float* out, size_t columns) {
  constexpr int kWeightsPerWord = 32 / Bits;
  const size_t words = format.block_words();
  float padded[kMaxBlockSize];
  I32x4 mask((1 << Bits) - 1);
  kernels::pin(mask);
  // Even and odd terms have sums of their own, so that one need not wait for the other.
  F32x4 sums[2][kVectors];
  LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) sums[0][v] = sums[1][v] = F32x4(0.0F);
  LANEWISE_ROLLED for (const uint32_t* block = wide + 1; block <= wide + *wide; ++block) {
    const float* values = block_values(format, row, *block, padded);
    const auto* weights = reinterpret_cast<const int32_t*>(panel) +
                          kBlockPanelColumns * (1 + *block * (words + (format.has_zero_points ? 2 : 1)));
    const int32_t* end = weights + words * kBlockPanelColumns;
    F32x4 scales[kVectors];
    F32x4 zero_points[kVectors];
    LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) {
      scales[v] = load_reals(end + 4 * v);
      zero_points[v] = format.has_zero_points ? load_reals(end + kBlockPanelColumns + 4 * v) : F32x4(1 << (Bits - 1));
    }
    LANEWISE_ROLLED for (; weights != end; weights += kBlockPanelColumns) {
      I32x4 packed[kVectors];
      LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) packed[v] = load(weights + 4 * v);
      LANEWISE_ROLLED for (const float* last = values + kWeightsPerWord; values != last; values += 2) {
        LANEWISE_UNROLLED for (size_t i = 0; i < 2 * kVectors; ++i) {
          const size_t v = i % kVectors;
          const F32x4 weight = (xsimd::to_float(packed[v] & mask) - zero_points[v]) * scales[v];
          kernels::pin(sums[i / kVectors][v] =
                           multiply_add(weight, F32x4(values[i / kVectors]), sums[i / kVectors][v]));
          packed[v] >>= Bits;
        }
      }
    }
  }
  float totals[kBlockPanelColumns];
  LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) store(totals + 4 * v, sums[0][v] + sums[1][v]);
  LANEWISE_ROLLED for (size_t c = 0; c < std::min(columns, kBlockPanelColumns); ++c) out[c] += totals[c];
}

constexpr decltype(&add_wide_blocks<2>) kWideFunctions[] = {add_wide_blocks<2>, add_wide_blocks<4>, add_wide_blocks<8>};

using TileFunction = void (*)(const BlockFormat&, const std::byte*, const std::byte*, float*, size_t, size_t);

/// By bits / 4, and by whether the tile has all its rows.
constexpr TileFunction kTileFunctions[3][2] = {{multiply_tile<2, 1>, multiply_tile<2, kTileRows>},
                                               {multiply_tile<4, 1>, multiply_tile<4, kTileRows>},
                                               {multiply_tile<8, 1>, multiply_tile<8, kTileRows>}};

}  // namespace

void pack_block_column(const BlockFormat& format, const BlockColumn& column, size_t index, std::byte* packed) {
  std::byte* to = packed + index / kBlockPanelColumns * format.panel_bytes() + index % kBlockPanelColumns * 4;
  const auto put = [&to](const void* word) {
    std::memcpy(to, word, 4);
    to += 4 * kBlockPanelColumns;
  };
  put(&column.bias);
  const uint8_t* stored = column.stored;
  const size_t words = format.block_words();
  LANEWISE_ROLLED for (size_t block = 0, blocks = format.blocks; block < blocks; ++block) {
    LANEWISE_ROLLED for (size_t word = 0; word < words; ++word, stored += 4) put(stored);
    put(column.scales + block);
    if (format.has_zero_points) put(column.zero_points + block);
  }
}

void round_block_row(const BlockFormat& format, const float* row, std::byte* rounded) {
  const size_t size = format.block_size;
  float padded[kMaxBlockSize];
  auto* wide = reinterpret_cast<uint32_t*>(rounded + format.integer_bytes());
  *wide = 0;
  for (size_t block = 0; block < format.blocks; ++block, rounded += 2 * size + 8) {
    const float* values = block_values(format, row, block, padded);
    const float largest = largest_magnitude(values, size);
    if (std::isfinite(largest) && (format.rounds_outliers || !has_outliers(values, size, largest))) {
      round_block(values, size, largest, format.bits, reinterpret_cast<int32_t*>(rounded));
    } else {
      std::memset(rounded, 0, 2 * size + 8);
      wide[++*wide] = static_cast<uint32_t>(block);
    }
  }
}

void nbit_gemm(const BlockFormat& format, const NbitGemmCall& product) {
  const size_t panel_bytes = format.panel_bytes();
  const size_t row_bytes = format.row_bytes();
  const size_t integer_bytes = format.integer_bytes();
  // These rows stay in the second-level cache while the panels pass by.
  constexpr size_t kRowsAtOnce = 32 * kTileRows;
  for (size_t first_row = 0; first_row < product.rows; first_row += kRowsAtOnce) {
    const size_t last_row = std::min(first_row + kRowsAtOnce, product.rows);
    for (size_t panel = product.first_panel; panel < product.last_panel; ++panel) {
      const size_t column = panel * kBlockPanelColumns;
      for (size_t row = first_row; row < last_row;) {
        const bool whole = last_row - row >= kTileRows;
        kTileFunctions[format.bits / 4][whole ? 1 : 0](
            format, product.rounded + row * row_bytes, product.packed + panel * panel_bytes,
            product.out + row * product.columns + column, product.columns, product.columns - column);
        for (const size_t end = row + (whole ? kTileRows : 1); row < end; ++row) {
          const auto* wide = reinterpret_cast<const uint32_t*>(product.rounded + row * row_bytes + integer_bytes);
          if (*wide == 0) continue;
          kWideFunctions[format.bits / 4](format, product.reals + row * format.depth, wide,
                                          product.packed + panel * panel_bytes,
                                          product.out + row * product.columns + column, product.columns - column);
        }
      }
    }
  }
}

}  // namespace lanewise::kernels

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

/// Returns the largest magnitude.
float round_block(const float* values, size_t size, size_t bits, int32_t* rounded) {
  // Compared as integers, a NaN is the largest.
  I32x4 magnitudes(std::bit_cast<int32_t>(1e-30F));
  LANEWISE_ROLLED for (size_t i = 0; i < size; i += 4) {
    magnitudes = xsimd::max(magnitudes, as<int32_t>(xsimd::abs(load(values + i))));
  }
  const auto largest = std::bit_cast<float>(xsimd::reduce_max(magnitudes));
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
  return largest;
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

bool round_block_row(const BlockFormat& format, const float* row, std::byte* rounded) {
  const size_t size = format.block_size;
  float padded[kMaxBlockSize];
  bool is_finite = true;
  for (size_t first = 0; first < format.depth; first += size, rounded += 2 * size + 8) {
    const float* values = row + first;
    if (format.depth - first < size) {
      std::fill(std::copy(values, row + format.depth, padded), padded + size, 0.0F);
      values = padded;
    }
    is_finite &= std::isfinite(round_block(values, size, format.bits, reinterpret_cast<int32_t*>(rounded)));
  }
  return is_finite;
}

void multiply_non_finite_row(const BlockFormat& format, const float* row, const std::byte* packed, size_t columns,
                             float* out) {
  const size_t words = format.block_words();
  LANEWISE_ROLLED for (size_t column = 0; column < columns; ++column) {
    const auto* panel = reinterpret_cast<const int32_t*>(packed + column / kBlockPanelColumns * format.panel_bytes());
    const auto word_at = [&](size_t index) { return panel[index * kBlockPanelColumns + column % kBlockPanelColumns]; };
    auto sum = std::bit_cast<float>(word_at(0));
    LANEWISE_ROLLED for (size_t i = 0; i < format.depth && !std::isnan(sum); ++i) {
      if (std::isfinite(row[i])) continue;
      const size_t block = 1 + i / format.block_size * (words + (format.has_zero_points ? 2 : 1));
      const size_t bit = i % format.block_size * format.bits;
      const int32_t stored = word_at(block + bit / 32) >> bit % 32 & ((1 << format.bits) - 1);
      const float zero_point = format.has_zero_points ? std::bit_cast<float>(word_at(block + words + 1))
                                                      : static_cast<float>(1 << (format.bits - 1));
      sum += row[i] * ((static_cast<float>(stored) - zero_point) * std::bit_cast<float>(word_at(block + words)));
    }
    out[column] = sum;
  }
}

void nbit_gemm(const BlockFormat& format, const NbitGemmCall& product) {
  const size_t panel_bytes = format.panel_bytes();
  const size_t row_bytes = format.row_bytes();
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
        row += whole ? kTileRows : 1;
      }
    }
  }
}

}  // namespace lanewise::kernels

// A lone row unpacks the weights in registers, since reading them is all that its time goes to. For tiles of rows, a
// panel is unpacked once into the first-level cache. A step multiplies one word of a row by two vectors of weights.

#include "kernels/f32/nbit_gemm.h"

#include <algorithm>

#include "kernels/fetch.h"
#include "kernels/int8/instructions.h"
#include "kernels/stepping.h"

namespace lanewise::kernels {
namespace {

using int8::as;
using enum BlockProduct;

constexpr size_t kFetchedBytes = 64 << 10;
constexpr size_t kVectors = kBlockPanelColumns / 4;

LANEWISE_INLINE F32x4 load_reals(const int32_t* from) { return as<float>(load(from)); }
LANEWISE_INLINE F32x4 splat_real(const int32_t* from) { return as<float>(I32x4(*from)); }

/// Cuts a word of weights into those of each of its steps.
template <BlockProduct Product, int Bits>
struct Unpacker {
  static constexpr int kSteps = (Product == kShorts ? 16 : 8) / Bits;

  LANEWISE_INLINE I32x4 operator()(I32x4 words, int step) const {
    const I32x4 shifted = as<int32_t>(as<uint16_t>(words) >> (Bits * step));
    return Product == kShorts && step == kSteps - 1 ? shifted : shifted & mask;
  }

  I32x4 mask = splat<((1 << Bits) - 1) * (Product == kShorts ? 0x10001 : 0x1010101)>();
};

/// The weights are the operand that must fit 7 bits.
template <BlockProduct Product>
LANEWISE_INLINE void add_step(I32x4& sums, I32x4 row, I32x4 weights) {
  if constexpr (Product == kShorts) {
    sums += int8::dot_pairs(as<int16_t>(weights), as<int16_t>(row));
  } else if constexpr (Product == kByteQuads) {
    sums = int8::dot_quads<uint8_t>(as<int8_t>(row), as<uint8_t>(weights), sums);
  } else {
    sums = as<int32_t>(as<int16_t>(sums) + int8::dot_byte_pairs(as<int8_t>(row), as<uint8_t>(weights)));
  }
  kernels::pin(sums);
}

/// Computes `Rows` rows of one panel into `out`, which is dense. With `Bits` of 0, the panel is unpacked.
template <BlockProduct Product, size_t Rows, int Bits>
void multiply_panel(const BlockFormat& format, const int32_t* rows, const int32_t* weights, float* out) {
  // A tile's totals stay in memory, since its integer sums take the registers.
  F32x4 lone_totals[kVectors];
  LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) {
    lone_totals[v] = load_reals(weights + 4 * v);
    LANEWISE_UNROLLED for (size_t r = 0; r < Rows; ++r) store(out + r * kBlockPanelColumns + 4 * v, lone_totals[v]);
  }
  weights += kBlockPanelColumns;
  const Unpacker<Product, Bits == 0 ? 4 : Bits> unpack;
  constexpr int kSteps = Bits == 0 ? 1 : decltype(unpack)::kSteps;
  const size_t block_words = (Bits == 0 ? format.block_steps() : format.block_words());
  const bool has_zero_points = format.has_zero_points;
  LANEWISE_ROLLED for (size_t left = format.blocks; left > 0; --left) {
    const int32_t* starts = rows;
    I32x4 sums[Rows][kVectors];
    LANEWISE_UNROLLED for (size_t r = 0; r < Rows; ++r) {
      LANEWISE_UNROLLED for (I32x4& sum : sums[r]) sum = I32x4(Product == kBytePairs ? 0 : starts[r]);
    }
    rows += Rows;
    const auto add_word = [&](size_t word) __attribute__((always_inline)) {
      I32x4 words[kVectors];
      LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) words[v] =
          load(weights + word * kBlockPanelColumns + 4 * v);
      LANEWISE_UNROLLED for (int step = 0; step < kSteps; ++step) {
        LANEWISE_UNROLLED for (size_t r = 0; r < Rows; ++r) {
          const I32x4 row(rows[(word * kSteps + step) * Rows + r]);
          LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) {
            add_step<Product>(sums[r][v], row, Bits == 0 ? words[v] : unpack(words[v], step));
          }
        }
      }
    };
    const auto advance = [&](size_t words) __attribute__((always_inline)) {
      kernels::pin(weights += words * kBlockPanelColumns);
      kernels::pin(rows += words * kSteps * Rows);
    };
    kernels::pin(weights);
    kernels::pin(rows);
    take_steps<Bits == 0 ? 8 : 4>(block_words, add_word, advance);

    F32x4 reals[Rows][kVectors];
    LANEWISE_UNROLLED for (size_t r = 0; r < Rows; ++r) {
      LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) {
        if (Product == kBytePairs) sums[r][v] = int8::sum_pairs(as<int16_t>(sums[r][v])) + I32x4(starts[r]);
        reals[r][v] = xsimd::to_float(sums[r][v]);
      }
    }
    F32x4 scales[kVectors];
    const int32_t* block_reals = weights;
    if (has_zero_points) {
      weights += kBlockPanelColumns;
      LANEWISE_UNROLLED for (size_t r = 0; r < Rows; ++r) {
        LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) {
          kernels::pin(reals[r][v] -= load_reals(weights + 4 * v) * splat_real(rows + Rows + r));
        }
      }
    }
    LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) scales[v] = load_reals(block_reals + 4 * v);
    LANEWISE_UNROLLED for (size_t r = 0; r < Rows; ++r) {
      const F32x4 row_scale = splat_real(rows + r);
      LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) {
        if constexpr (Rows == 1) {
          lone_totals[v] = multiply_add(reals[r][v] * row_scale, scales[v], lone_totals[v]);
        } else {
          float* total = out + r * kBlockPanelColumns + 4 * v;
          store(total, multiply_add(reals[r][v] * row_scale, scales[v], load(total)));
        }
      }
    }
    weights += kBlockPanelColumns;
    rows += 2 * Rows;
  }
  if constexpr (Rows == 1) {
    LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) store(out + 4 * v, lone_totals[v]);
  }
}

template <BlockProduct Product, int Bits>
void unpack_panel(const BlockFormat& format, const int32_t* from, int32_t* to) {
  const Unpacker<Product, Bits> unpack;
  const auto copy = [&](size_t count) {
    LANEWISE_ROLLED for (const int32_t* end = from + count * kBlockPanelColumns; from != end; from += 4, to += 4) {
      store(to, load(from));
    }
  };
  const size_t words = format.block_words() * kBlockPanelColumns;
  const size_t reals = format.block_reals();
  copy(1);
  LANEWISE_ROLLED for (size_t left = format.blocks; left > 0; --left) {
    LANEWISE_ROLLED for (const int32_t* end = from + words; from != end; from += kBlockPanelColumns) {
      const I32x4 packed[] = {load(from), load(from + 4)};
      LANEWISE_UNROLLED for (int step = 0; step < unpack.kSteps; ++step, to += kBlockPanelColumns) {
        LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) store(to + 4 * v, unpack(packed[v], step));
      }
    }
    copy(reals);
  }
}

/// Adds the products of one row's wide blocks to its `columns` results from one panel. `wide` is their list.
template <int Bits>
void add_wide_blocks(const BlockFormat& format, const float* row, const int32_t* wide, const std::byte* panel,
                     float* out, size_t columns) {
  constexpr int kWeightsPerWord = 32 / Bits;
  const size_t words = format.block_words();
  float padded[kMaxBlockSize];
  const I32x4 mask = splat<(1 << Bits) - 1>();
  // Even and odd terms have sums of their own, so that one need not wait for the other.
  F32x4 sums[2][kVectors];
  LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) sums[0][v] = sums[1][v] = F32x4(0.0F);
  LANEWISE_ROLLED for (const int32_t* block = wide + 1; block <= wide + *wide; ++block) {
    const float* values = block_values(format, row, *block, padded);
    const auto* weights =
        reinterpret_cast<const int32_t*>(panel) + kBlockPanelColumns * (1 + *block * (words + format.block_reals()));
    const int32_t* end = weights + words * kBlockPanelColumns;
    F32x4 scales[kVectors];
    F32x4 zero_points[kVectors];
    LANEWISE_UNROLLED for (size_t v = 0; v < kVectors; ++v) {
      scales[v] = load_reals(end + 4 * v);
      zero_points[v] = F32x4(1 << (Bits - 1));
      if (format.has_zero_points) zero_points[v] += load_reals(end + kBlockPanelColumns + 4 * v);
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

struct PanelFunctions {
  void (*multiply_row)(const BlockFormat&, const int32_t*, const int32_t*, float*);
  void (*multiply_tile)(const BlockFormat&, const int32_t*, const int32_t*, float*);
  void (*unpack)(const BlockFormat&, const int32_t*, int32_t*);
};

template <BlockProduct Product, int Bits>
constexpr PanelFunctions kPanelFunctions{
    // NOLINTNEXTLINE(google-readability-casting): the check takes a substituted enumerator for a cast.
    multiply_panel<Product, 1, Bits>, multiply_panel<Product, tile_rows_of(Product), 0>, unpack_panel<Product, Bits>};

const PanelFunctions& functions_for(const BlockFormat& format) {
  if constexpr (int8::kHasQuadDot) {
    if (format.product == kByteQuads) return kPanelFunctions<kByteQuads, 4>;
    if (format.product == kBytePairs) return kPanelFunctions<kBytePairs, 4>;
  }
  if (format.bits == 2) return kPanelFunctions<kShorts, 2>;
  return format.bits == 4 ? kPanelFunctions<kShorts, 4> : kPanelFunctions<kShorts, 8>;
}

}  // namespace

void nbit_gemm(const BlockFormat& format, const NbitGemmCall& product) {
  const PanelFunctions& functions = functions_for(format);
  const RoundedRows& layout = product.layout;
  const size_t panel_bytes = format.panel_bytes();
  const size_t row_words = format.row_words();
  const int32_t* wide_lists = product.rounded + layout.padded() * row_words;
  auto* unpacked = reinterpret_cast<int32_t*>(product.unpacked);
  // These rows stay in the second-level cache while the panels pass by. They are whole tiles of every height.
  constexpr size_t kRowsAtOnce = 120;
  const size_t fetched_panels = kFetchedBytes / panel_bytes + 1;
  alignas(16) float results[tile_rows_of(kByteQuads) * kBlockPanelColumns];
  for (size_t first_row = 0; first_row < layout.rows; first_row += kRowsAtOnce) {
    const size_t last_row = std::min(first_row + kRowsAtOnce, layout.rows);
    for (size_t panel = product.first_panel; panel < product.last_panel; ++panel) {
      const std::byte* packed = product.packed + panel * panel_bytes;
      const auto* words = reinterpret_cast<const int32_t*>(packed);
      const size_t column = panel * kBlockPanelColumns;
      const size_t columns = product.columns - column;
      if ((panel - product.first_panel) % fetched_panels == 0 && layout.tiled > 0)
        fetch_block(packed, std::min(fetched_panels, product.last_panel - panel) * panel_bytes);
      if (first_row < layout.tiled) functions.unpack(format, words, unpacked);
      for (size_t row = first_row; row < last_row;) {
        const bool is_tiled = row < layout.tiled;
        (is_tiled ? functions.multiply_tile : functions.multiply_row)(format, product.rounded + row * row_words,
                                                                      is_tiled ? unpacked : words, results);
        const size_t end = std::min(row + (is_tiled ? layout.tile_rows : 1), last_row);
        LANEWISE_ROLLED for (const float* result = results; row < end; ++row, result += kBlockPanelColumns) {
          float* out = product.out + row * product.columns + column;
          store_first(out, load(result), columns);
          if (columns > 4) store_first(out + 4, load(result + 4), columns - 4);
          const int32_t* wide = wide_lists + row * format.wide_words();
          if (*wide == 0) continue;
          kWideFunctions[format.bits / 4](format, product.reals + row * format.depth, wide, packed, out, columns);
        }
      }
    }
  }
}

}  // namespace lanewise::kernels

#include "kernels/int8/gemm.h"

#include "base/checked.h"
#include "kernels/int8/gemm_tile.h"
#include "kernels/int8/gemm_tile_output.h"

namespace lanewise::kernels::int8 {
namespace {

/// Rows * Vectors sums, Vectors weights and a splat must fit the registers, and for `kPairs` a product too.
template <Dot kDot, size_t Rows, size_t Vectors, bool kShortSums = false>
void gemm_tiles(const GemmCall& call) {
  constexpr size_t kColumns = 4 * Vectors;
  const ByteRounder rounder(call.range);
  const bool clamps = call.range.clamps();
  const size_t table_bytes = kShortSums ? ShortSumTable::of(call.rows).bytes() : 0;
  for (size_t row = 0; row < call.rows.count; row += Rows) {
    std::array<const uint8_t*, Rows> rows;
    LANEWISE_UNROLLED
    for (size_t r = 0; r < Rows; ++r) rows[r] = call.rows.data + call.rows.offsets[row + r];
    const size_t height = std::min(Rows, call.rows.count - row);
    uint8_t* const output = static_cast<uint8_t*>(call.output) + row * call.output_stride;
    size_t column = call.first_column;
    const int8_t* panel = call.panels;
    LANEWISE_ROLLED
    do {
      Tile<Rows, Vectors> tile;
      LANEWISE_UNROLLED
      for (size_t v = 0; v < Vectors; ++v) tile[0][v] = load(call.bias + column + 4 * v);
      tile.fill(tile[0]);
      if (kDot != Dot::kBoundedQuads && call.row_terms) {
        const int32_t* terms = call.row_terms + row;
        pin(terms);
        I32x4 term;
        update(tile, [&](I32x4 sums, size_t r, size_t v) {
          if (v == 0) term = I32x4(terms[r]);
          return sums + term;
        });
      }
      if constexpr (kShortSums) {
        add_short_sums(tile, rows, call, panel, call.short_sums.tables + column / kColumns * table_bytes);
      } else {
        add_products<kDot>(tile, rows, call.rows, panel);
      }
      if constexpr (kDot != Dot::kPairs) add_extra_steps<kDot>(tile, rows, call, column);
      if (call.scales) {
        write_bytes(tile, call, {row, column, height, output}, rounder, clamps);
      } else {
        write_words(tile, call, {row, column, height, output});
      }
      panel += call.panel_bytes;
      column += kColumns;
    } while (column < call.columns);
  }
}

/// One row has too few sums to hide the dot product's latency, so it walks several panels side by side.
template <Dot kDot, size_t Vectors>
void gemm_vector(const GemmCall& call) {
  constexpr size_t kPanels = 8 / Vectors;
  constexpr size_t kColumns = 4 * Vectors;
  constexpr size_t kStepWeights = Vectors * weight_bytes(kDot);
  const size_t steps = ceil_div<size_t>(call.rows.segment_bytes, kStepBytes);
  const size_t last = (call.columns - 1) / kColumns;
  const Accumulator<kDot> add;
  const uint8_t* const row = call.rows.data + *call.rows.offsets;
  const I32x4 row_term(call.row_terms ? *call.row_terms : 0);
  for (size_t first = 0; first <= last; first += kPanels) {
    Tile<kPanels, Vectors> tile;
    std::array<const int8_t*, kPanels> panels;
    LANEWISE_UNROLLED
    for (size_t p = 0; p < kPanels; ++p) {
      panels[p] = call.panels + std::min(first + p, last) * call.panel_bytes;
      tile[p].fill(row_term);
    }
    size_t at = 0;
    for (const uint32_t segment : call.rows.segment_offsets) {
      const uint8_t* input = row + segment;
      LANEWISE_ROLLED
      for (const size_t end = at + steps * kStepWeights; at != end; at += kStepWeights, input += kStepBytes) {
        const I32x4 activations = load_splat(input);
        LANEWISE_UNROLLED
        for (size_t i = 0; i < kPanels * Vectors; ++i) {
          I32x4& sum = tile[i / Vectors][i % Vectors];
          sum = add(sum, load_weights<kDot>(panels[i / Vectors] + at + i % Vectors * weight_bytes(kDot)), activations);
          pin(sum);
        }
      }
    }
    LANEWISE_UNROLLED
    for (size_t i = 0; i < kPanels * Vectors; ++i) {
      const size_t column = std::min(first + i / Vectors, last) * kColumns + i % Vectors * 4;
      store(static_cast<int32_t*>(call.output) + column, tile[i / Vectors][i % Vectors] + load(call.bias + column));
    }
  }
  if constexpr (kDot != Dot::kPairs) {
    for (size_t column = 0; call.extra_bounds && column < call.columns; column += 4) {
      int32_t* sums = static_cast<int32_t*>(call.output) + column;
      Tile<1, 1> tile{{{load(sums)}}};
      add_extra_steps<kDot>(tile, {row}, call, column);
      store(sums, tile[0][0]);
    }
  }
}

template <Dot kDot, size_t Rows, size_t Vectors>
constexpr GemmKernel kernel_named(std::string_view name, std::string_view vector_name) {
  static_assert(Rows <= kMaxTileRows && 4 * Vectors <= kMaxPanelColumns);
  GemmKernel kernel{name,
                    vector_name,
                    kDot,
                    Rows,
                    4 * Vectors,
                    gemm_tiles<kDot, Rows, Vectors>,
                    gemm_tiles<kDot, kLowTileRows, Vectors>,
                    gemm_vector<kDot, Vectors>};
  if constexpr (kDot == Dot::kBoundedQuads) kernel.short_sum_tiles = gemm_tiles<kDot, Rows, Vectors, true>;
  return kernel;
}

template <bool kWithQuads>
constexpr auto list_kernels() {
  // Node 20 and 22 load all of a step's operands first, so a fifth row would spill there. Neither uses VNNI.
  constexpr GemmKernel kPairs = kernel_named<Dot::kPairs, 4, 2>("gemm_i8_dot16_4x8", "gemv_i8_dot16");
  if constexpr (kWithQuads) {
    return std::array{kPairs, kernel_named<Dot::kSignedQuads, 6, 2>("gemm_i8_sdot_6x8", "gemv_i8_sdot"),
                      kernel_named<Dot::kUnsignedQuads, 6, 2>("gemm_i8_udot_6x8", "gemv_i8_udot"),
                      kernel_named<Dot::kBoundedQuads, 4, 2>("gemm_i8_bounded_4x8", "gemv_i8_bounded")};
  } else {
    return std::array{kPairs};
  }
}

}  // namespace

std::span<const GemmKernel> gemm_kernels() {
  static constexpr auto kKernels = list_kernels<kHasQuadDot>();
  return kKernels;
}

}  // namespace lanewise::kernels::int8

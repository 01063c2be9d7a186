#include "kernels/int8/gemm.h"

#include "base/checked.h"
#include "kernels/int8/lanes.h"

namespace lanewise::kernels::int8 {
namespace {

constexpr size_t kShortTileRows = 3;
/// The activations that one step multiplies, in either width.
constexpr uint32_t kStepBytes = 4;

template <size_t Rows, size_t Vectors>
using Tile = std::array<std::array<I32x4, Vectors>, Rows>;

/// Adds one panel's products to `tile`, and returns the next panel.
template <Dot kDot, size_t Rows, size_t Vectors>
LANEWISE_INLINE const int8_t* add_products(Tile<Rows, Vectors>& tile, const std::array<const uint8_t*, Rows>& rows,
                                           const GemmRows& layout, const int8_t* weights) {
  const uint32_t* segment = layout.segment_offsets.data();
  LANEWISE_ROLLED
  do {
    size_t at = *segment;
    const size_t end = at + layout.segment_bytes;
    LANEWISE_ROLLED
    do {
      std::array<I32x4, Vectors> step;
      LANEWISE_UNROLLED
      for (size_t v = 0; v < Vectors; ++v) step[v] = load_weights<kDot>(weights + v * kWeightBytes<kDot>);
      LANEWISE_UNROLLED
      for (size_t r = 0; r < Rows; ++r) {
        const I32x4 activations = load_splat(rows[r] + at);
        LANEWISE_UNROLLED
        for (size_t v = 0; v < Vectors; ++v) {
          tile[r][v] = accumulate<kDot>(tile[r][v], step[v], activations);
          pin(tile[r][v]);
        }
      }
      weights += Vectors * kWeightBytes<kDot>;
      at += kStepBytes;
      pin(weights);
      pin(at);
    } while (at < end);
  } while (++segment != layout.segment_offsets.data() + layout.segment_offsets.size());
  return weights;
}

/// Kept out of line, so that the edges of the output cost the tiles little code.
[[gnu::noinline]] void copy_edge(const uint8_t* tile, size_t rows, size_t columns, uint8_t* output, size_t stride) {
  LANEWISE_ROLLED
  for (size_t r = 0; r < rows; ++r) store_bytes(output + r * stride, load(tile + r * kMaxPanelColumns), columns);
}

template <size_t Rows, size_t Vectors>
LANEWISE_INLINE void store_bytes_of(const Tile<Rows, Vectors>& tile, const float* scales, const ByteRounder& rounder,
                                    bool clamps, uint8_t* output, size_t stride) {
  static_assert(Vectors == 2 || Vectors == 4);
  std::array<F32x4, Vectors> scale;
  LANEWISE_UNROLLED
  for (size_t v = 0; v < Vectors; ++v) scale[v] = load(scales + 4 * v);
  const auto eight = [&](size_t r, size_t v) __attribute__((always_inline)) {
    return narrow(rounder.round(xsimd::to_float(tile[r][v]) * scale[v]),
                  rounder.round(xsimd::to_float(tile[r][v + 1]) * scale[v + 1]));
  };
  // A vector of bytes holds two rows of a narrow tile, or one of a wide tile.
  constexpr size_t kRowsEach = 4 / Vectors;
  std::array<U8x16, ceil_div(Rows, kRowsEach)> bytes;
  LANEWISE_UNROLLED
  for (size_t r = 0; r < Rows; r += kRowsEach) {
    const I16x8 low = eight(r, 0);
    bytes[r / kRowsEach] = narrow(low, Vectors == 4 ? eight(r, 2) : eight(std::min(r + 1, Rows - 1), 0));
    pin(bytes[r / kRowsEach]);
  }
  if (clamps) {
    LANEWISE_UNROLLED
    for (U8x16& vector : bytes) {
      vector = rounder.clamp(vector);
      pin(vector);
    }
  }
  LANEWISE_UNROLLED
  for (size_t r = 0; r < Rows; ++r, output += stride) {
    if (Vectors == 4) {
      store(output, bytes[r / kRowsEach]);
    } else if (r % 2 == 0) {
      store_half<0>(output, bytes[r / kRowsEach]);
    } else {
      store_half<1>(output, bytes[r / kRowsEach]);
    }
  }
}

/// Rows * Vectors sums, Vectors weights and a splat must fit the registers, and for `kPairs` a product too.
template <Dot kDot, size_t Rows, size_t Vectors>
void gemm_tiles(const GemmCall& call) {
  constexpr size_t kColumns = 4 * Vectors;
  const ByteRounder rounder(call.range);
  const bool clamps = call.range.clamps();
  for (size_t row = 0; row < call.rows.count; row += Rows) {
    std::array<const uint8_t*, Rows> rows;
    LANEWISE_UNROLLED
    for (size_t r = 0; r < Rows; ++r) rows[r] = call.rows.data + call.rows.offsets[row + r];
    const size_t height = std::min(Rows, call.rows.count - row);
    uint8_t* output = static_cast<uint8_t*>(call.output) + row * call.output_stride;
    const int8_t* weights = call.panels;
    size_t column = 0;
    LANEWISE_ROLLED
    do {
      Tile<Rows, Vectors> tile;
      LANEWISE_UNROLLED
      for (size_t v = 0; v < Vectors; ++v) tile[0][v] = load(call.bias + column + 4 * v);
      tile.fill(tile[0]);
      if (call.row_terms) {
        LANEWISE_UNROLLED
        for (size_t i = 0; i < Rows * Vectors; ++i) tile[i / Vectors][i % Vectors] += call.row_terms[row + i / Vectors];
      }
      weights = add_products<kDot>(tile, rows, call.rows, weights);

      if (call.scales) {
        uint8_t edge[Rows * kMaxPanelColumns];
        const bool whole = height == Rows && column + kColumns <= call.columns;
        store_bytes_of(tile, call.scales + column, rounder, clamps, whole ? output + column : edge,
                       whole ? call.output_stride : kMaxPanelColumns);
        if (!whole) {
          copy_edge(edge, height, std::min(kColumns, call.columns - column), output + column, call.output_stride);
        }
      } else {
        int32_t* sums = reinterpret_cast<int32_t*>(output) + column;
        LANEWISE_UNROLLED
        for (size_t r = 0; r < Rows; ++r, sums = moved(sums, static_cast<ptrdiff_t>(call.output_stride))) {
          LANEWISE_UNROLLED
          for (size_t v = 0; v < Vectors; ++v) store(sums + 4 * v, tile[r][v]);
        }
      }
      column += kColumns;
    } while (column < call.columns);
  }
}

/// One row has too few sums to hide the dot product's latency, so it walks several panels side by side.
template <Dot kDot, size_t Vectors>
void gemm_vector(const GemmCall& call) {
  constexpr size_t kPanels = 8 / Vectors;
  constexpr size_t kColumns = 4 * Vectors;
  constexpr size_t kStepWeights = Vectors * kWeightBytes<kDot>;
  const size_t steps = ceil_div<size_t>(call.rows.segment_bytes, kStepBytes);
  const size_t panel_bytes = call.rows.segment_offsets.size() * steps * kStepWeights;
  const size_t last = (call.columns - 1) / kColumns;
  const I32x4 row_term(call.row_terms ? *call.row_terms : 0);
  for (size_t first = 0; first <= last; first += kPanels) {
    Tile<kPanels, Vectors> tile;
    std::array<const int8_t*, kPanels> panels;
    LANEWISE_UNROLLED
    for (size_t p = 0; p < kPanels; ++p) {
      panels[p] = call.panels + std::min(first + p, last) * panel_bytes;
      tile[p].fill(row_term);
    }
    size_t at = 0;
    for (const uint32_t segment : call.rows.segment_offsets) {
      const uint8_t* input = call.rows.data + *call.rows.offsets + segment;
      LANEWISE_ROLLED
      for (const size_t end = at + steps * kStepWeights; at != end; at += kStepWeights, input += kStepBytes) {
        const I32x4 activations = load_splat(input);
        LANEWISE_UNROLLED
        for (size_t i = 0; i < kPanels * Vectors; ++i) {
          I32x4& sum = tile[i / Vectors][i % Vectors];
          sum = accumulate<kDot>(sum, load_weights<kDot>(panels[i / Vectors] + at + i % Vectors * kWeightBytes<kDot>),
                                 activations);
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
}

template <Dot kDot, size_t Rows, size_t Vectors>
constexpr GemmKernel kernel_named(std::string_view name, std::string_view vector_name) {
  static_assert(Rows <= kMaxTileRows && 4 * Vectors <= kMaxPanelColumns);
  return {name,
          vector_name,
          kDot,
          Rows,
          4 * Vectors,
          gemm_tiles<kDot, Rows, Vectors>,
          gemm_tiles<kDot, kShortTileRows, Vectors>,
          gemm_vector<kDot, Vectors>};
}

template <bool kWithQuads>
constexpr auto list_kernels() {
  constexpr GemmKernel kPairs = kernel_named<Dot::kPairs, 5, 2>("gemm_i8_dot16_5x8", "gemv_i8_dot16");
  if constexpr (kWithQuads) {
    return std::array{kPairs, kernel_named<Dot::kSignedQuads, 6, 2>("gemm_i8_sdot_6x8", "gemv_i8_sdot"),
                      kernel_named<Dot::kUnsignedQuads, 6, 2>("gemm_i8_udot_6x8", "gemv_i8_udot")};
  } else {
    return std::array{kPairs};
  }
}

}  // namespace

void GemmKernel::multiply(GemmCall call) const {
  const size_t rest = call.rows.count % tile_rows;
  if (rest == 0 || rest > kShortTileRows) return full_tiles(call);
  const size_t done = call.rows.count - rest;
  call.rows.count = done;
  full_tiles(call);
  call.rows.count = rest;
  call.rows.offsets += done;
  if (call.row_terms) call.row_terms += done;
  call.output = moved(static_cast<std::byte*>(call.output), static_cast<ptrdiff_t>(done * call.output_stride));
  (rest == 1 && !call.scales ? vector : short_tiles)(call);
}

std::span<const GemmKernel> gemm_kernels() {
  static constexpr auto kKernels = list_kernels<kHasQuadDot>();
  return kKernels;
}

void sum_rows(const GemmRows& rows, uint8_t flip, int32_t factor, int32_t* sums) {
  const size_t last = (rows.segment_bytes - 1) / 16 * 16;
  const U8x16 last_mask = first_bytes(rows.segment_bytes - last);
  for (size_t row = 0; row < rows.count; row += 4) {
    std::array<I32x4, 4> parts;
    parts.fill(I32x4(0));
    const auto add = [&](size_t at, U8x16 mask) __attribute__((always_inline)) {
      LANEWISE_UNROLLED
      for (size_t r = 0; r < 4; ++r)
        parts[r] += sum_quads((load(rows.data + rows.offsets[row + r] + at) ^ flip) & mask);
    };
    for (const uint32_t segment : rows.segment_offsets) {
      LANEWISE_ROLLED
      for (size_t at = 0; at != last; at += 16) add(segment + at, U8x16(UINT8_MAX));
      add(segment + last, last_mask);
    }
    const auto fold = [](I32x4 a, I32x4 b) { return xsimd::zip_lo(a, b) + xsimd::zip_hi(a, b); };
    store(sums + row, fold(fold(parts[0], parts[2]), fold(parts[1], parts[3])) * factor);
  }
}

}  // namespace lanewise::kernels::int8

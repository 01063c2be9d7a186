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

template <size_t Rows, size_t Vectors, class Change>
LANEWISE_INLINE void update(Tile<Rows, Vectors>& tile, const Change& change) {
  LANEWISE_UNROLLED
  for (size_t i = 0; i < Rows * Vectors; ++i) {
    I32x4& lanes = tile[i / Vectors][i % Vectors];
    lanes = change(lanes, i / Vectors, i % Vectors);
    pin(lanes);
  }
}

/// `accumulate`, and its form for `Dot::kBoundedQuads`, which needs a register of ones.
template <Dot kDot>
class Accumulator {
 public:
  LANEWISE_INLINE Accumulator() {
    if (kDot == Dot::kBoundedQuads) pin(ones_);
  }

  LANEWISE_INLINE I32x4 operator()(I32x4 sum, I32x4 weights, I32x4 activations) const {
    if constexpr (kDot == Dot::kBoundedQuads) {
      return sum + dot_pairs(dot_byte_pairs(as<int8_t>(weights), as<uint8_t>(activations)), ones_);
    } else {
      return accumulate<kDot>(sum, weights, activations);
    }
  }

 private:
  I16x8 ones_ = I16x8(1);
};

template <Dot kDot, size_t Rows, size_t Vectors>
LANEWISE_INLINE void add_extra_steps(Tile<Rows, Vectors>& tile, const std::array<const uint8_t*, Rows>& rows,
                                     const GemmCall& call, size_t column, const Accumulator<kDot>& add) {
  const uint32_t* bounds = call.extra_bounds + column / 4;
  if (bounds[0] == bounds[Vectors]) return;
  LANEWISE_UNROLLED
  for (size_t v = 0; v < Vectors; ++v) {
    const ExtraStep* const end = call.extra_steps + bounds[v + 1];
    LANEWISE_ROLLED
    for (const ExtraStep* step = call.extra_steps + bounds[v]; step != end; ++step) {
      pin(step);
      const I32x4 weights = load_weights<kDot>(step->weights);
      size_t at = call.rows.segment_offsets[step->segment] + step->offset;
      pin(at);
      LANEWISE_UNROLLED
      for (size_t r = 0; r < Rows; ++r) pin(tile[r][v] = add(tile[r][v], weights, load_splat(rows[r] + at)));
    }
  }
}

template <Dot kDot, size_t Rows, size_t Vectors>
LANEWISE_INLINE void add_products(Tile<Rows, Vectors>& tile, const std::array<const uint8_t*, Rows>& rows,
                                  const GemmRows& layout, const int8_t* weights, const Accumulator<kDot>& add) {
  const uint32_t* segment = layout.segment_offsets.data();
  LANEWISE_ROLLED
  do {
    size_t at = *segment;
    const size_t end = at + layout.segment_bytes;
    LANEWISE_ROLLED
    do {
      std::array<I32x4, Vectors> step;
      LANEWISE_UNROLLED
      for (size_t v = 0; v < Vectors; ++v) step[v] = load_weights<kDot>(weights + v * weight_bytes(kDot));
      // Pinned operands keep their order in each product, without which V8 cannot widen the tile to 256 bits.
      LANEWISE_UNROLLED
      for (I32x4& vector : step) pin(vector);
      I32x4 activations;
      update(tile, [&](I32x4 sums, size_t r, size_t v) {
        if (v == 0) pin(activations = load_splat(rows[r] + at));
        return add(sums, step[v], activations);
      });
      weights += Vectors * weight_bytes(kDot);
      at += kStepBytes;
      pin(weights);
      pin(at);
    } while (at < end);
  } while (++segment != layout.segment_offsets.data() + layout.segment_offsets.size());
}

/// A vector of bytes holds two rows of a narrow tile, or one of a wide tile.
template <size_t Rows, size_t Vectors>
using ByteTile = std::array<U8x16, ceil_div<size_t>(Rows* Vectors, 4)>;

/// It goes one operation at a time over the whole tile. More constants at once would make V8 spill a sum, and it
/// spills a value where that is computed: in the loop over the depth.
template <size_t Rows, size_t Vectors>
LANEWISE_INLINE ByteTile<Rows, Vectors> round_tile(Tile<Rows, Vectors> tile, const float* scales,
                                                   const ByteRounder& rounder) {
  std::array<F32x4, Vectors> scale;
  update(tile, [&](I32x4 sums, size_t r, size_t v) {
    if (r == 0) scale[v] = load(scales + 4 * v);
    return as<int32_t>(xsimd::to_float(sums) * scale[v]);
  });
  update(tile, [&](I32x4 reals, size_t, size_t) { return rounder.round(as<float>(reals)); });
  ByteTile<Rows, Vectors> bytes;
  LANEWISE_UNROLLED
  for (size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = saturate(sixteen([&](size_t part) {
      const size_t index = std::min(4 * i + part, Rows * Vectors - 1);
      return tile[index / Vectors][index % Vectors];
    }));
    pin(bytes[i]);
  }
  return bytes;
}

template <size_t Rows, size_t Vectors>
LANEWISE_INLINE void store_tile(const ByteTile<Rows, Vectors>& bytes, uint8_t* output, size_t stride) {
  static_assert(Vectors == 2 || Vectors == 4);
  LANEWISE_UNROLLED
  for (size_t r = 0; r < Rows; ++r, output += stride) {
    if (Vectors == 4) {
      store(output, bytes[r * Vectors / 4]);
    } else if (r % 2 == 0) {
      store_half<0>(output, bytes[r * Vectors / 4]);
    } else {
      store_half<1>(output, bytes[r * Vectors / 4]);
    }
  }
}

/// Stores `sizeof(Part)` more columns of a narrow tile, and shifts them out of it.
template <class Part, size_t Rows>
LANEWISE_INLINE void store_part(ByteTile<Rows, 2>& bytes, uint8_t*& output, size_t stride) {
  LANEWISE_UNROLLED
  for (size_t r = 0; r < Rows; ++r) {
    const Part part = as<Part>(bytes[r / 2]).get(r % 2 * 8 / sizeof(Part));
    std::memcpy(output + r * stride, &part, sizeof part);
  }
  LANEWISE_UNROLLED
  for (U8x16& vector : bytes) vector = as<uint8_t>(as<uint64_t>(vector) >> 8 * sizeof(Part));
  output += sizeof(Part);
}

/// For a tile that reaches past the output's last row.
template <size_t Columns>
LANEWISE_INLINE void store_edge(const uint8_t* tile, size_t rows, size_t columns, uint8_t* output, size_t stride) {
  LANEWISE_ROLLED
  for (; rows != 0; --rows, tile += Columns, output += stride) {
    pin(columns);
    store_bytes(output, load(tile), columns);
  }
}

/// Rows * Vectors sums, Vectors weights and a splat must fit the registers, and for `kPairs` a product too.
template <Dot kDot, size_t Rows, size_t Vectors>
void gemm_tiles(const GemmCall& call) {
  constexpr size_t kColumns = 4 * Vectors;
  const ByteRounder rounder(call.range);
  const bool clamps = call.range.clamps();
  const Accumulator<kDot> add;
  for (size_t row = 0; row < call.rows.count; row += Rows) {
    std::array<const uint8_t*, Rows> rows;
    LANEWISE_UNROLLED
    for (size_t r = 0; r < Rows; ++r) rows[r] = call.rows.data + call.rows.offsets[row + r];
    const size_t height = std::min(Rows, call.rows.count - row);
    const size_t whole_columns = height == Rows ? call.columns : 0;
    uint8_t* const output = static_cast<uint8_t*>(call.output) + row * call.output_stride;
    const int8_t* panel = call.panels;
    size_t column = 0;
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
      add_products(tile, rows, call.rows, panel, add);
      if constexpr (kDot == Dot::kBoundedQuads) add_extra_steps(tile, rows, call, column, add);

      const size_t stride = call.output_stride;
      if (call.scales) {
        ByteTile<Rows, Vectors> bytes = round_tile(tile, call.scales + column, rounder);
        if (clamps) {
          LANEWISE_UNROLLED
          for (U8x16& vector : bytes) pin(vector = rounder.clamp(vector));
        }
        if (column + kColumns <= whole_columns) [[likely]] {
          store_tile<Rows, Vectors>(bytes, output + column, stride);
        } else if (whole_columns != 0) {
          const size_t rest = whole_columns - column;
          uint8_t* to = output + column;
          if (rest & 4) store_part<uint32_t, Rows>(bytes, to, stride);
          if (rest & 2) store_part<uint16_t, Rows>(bytes, to, stride);
          if (rest & 1) store_part<uint8_t, Rows>(bytes, to, stride);
        } else {
          uint8_t edge[sizeof bytes + 16];
          LANEWISE_UNROLLED
          for (size_t i = 0; i < bytes.size(); ++i) store(edge + 16 * i, bytes[i]);
          store_edge<kColumns>(edge, height, std::min(kColumns, call.columns - column), output + column, stride);
        }
      } else {
        int32_t* sums = reinterpret_cast<int32_t*>(output) + column;
        LANEWISE_UNROLLED
        for (size_t r = 0; r < Rows; ++r, sums = moved(sums, static_cast<ptrdiff_t>(stride))) {
          pin(sums);
          LANEWISE_UNROLLED
          for (size_t v = 0; v < Vectors; ++v) store(sums + 4 * v, tile[r][v]);
        }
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
  if constexpr (kDot == Dot::kBoundedQuads) {
    for (size_t column = 0; column < call.columns; column += 4) {
      int32_t* sums = static_cast<int32_t*>(call.output) + column;
      Tile<1, 1> tile{{{load(sums)}}};
      add_extra_steps(tile, {row}, call, column, add);
      store(sums, tile[0][0]);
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
                      kernel_named<Dot::kUnsignedQuads, 6, 2>("gemm_i8_udot_6x8", "gemv_i8_udot"),
                      kernel_named<Dot::kBoundedQuads, 5, 2>("gemm_i8_bounded_5x8", "gemv_i8_bounded")};
  } else {
    return std::array{kPairs};
  }
}

}  // namespace

void GemmKernel::multiply(GemmCall call) const {
  const size_t rest = call.rows.count % tile_rows;
  const size_t done = call.rows.count - rest;
  call.rows.count = done;
  full_tiles(call);
  if (rest == 0) return;
  // The last tile repeats its last row, where rows beyond it would lie outside the input.
  uint32_t offsets[kMaxTileRows];
  for (size_t r = 0; r < kMaxTileRows; ++r) offsets[r] = call.rows.offsets[done + std::min(r, rest - 1)];
  call.rows.count = rest;
  call.rows.offsets = offsets;
  if (call.row_terms) call.row_terms += done;
  call.output = moved(static_cast<std::byte*>(call.output), static_cast<ptrdiff_t>(done * call.output_stride));
  (rest == 1 && !call.scales ? vector : rest <= kShortTileRows ? short_tiles : full_tiles)(call);
}

std::span<const GemmKernel> gemm_kernels() {
  static constexpr auto kKernels = list_kernels<kHasQuadDot>();
  return kKernels;
}

void sum_rows(const GemmRows& rows, uint8_t flip, int32_t factor, int32_t* sums) {
  const size_t last = (rows.segment_bytes - 1) / 16 * 16;
  const U8x16 last_mask = first_bytes(rows.segment_bytes - last);
  for (size_t row = 0; row < rows.count; row += 4) {
    std::array<const uint8_t*, 4> starts;
    LANEWISE_UNROLLED
    for (size_t r = 0; r < 4; ++r) starts[r] = rows.data + rows.offsets[std::min(row + r, rows.count - 1)];
    std::array<I32x4, 4> parts;
    parts.fill(I32x4(0));
    const auto add = [&](size_t at, U8x16 mask) __attribute__((always_inline)) {
      LANEWISE_UNROLLED
      for (size_t r = 0; r < 4; ++r) parts[r] += sum_quads((load(starts[r] + at) ^ flip) & mask);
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

#include "kernels/int8/gemm.h"

#include "base/checked.h"
#include "kernels/int8/lanes.h"
#include "kernels/int8/short_sums.h"

namespace lanewise::kernels::int8 {
namespace {

constexpr size_t kLowTileRows = 3;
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
  LANEWISE_INLINE I32x4 operator()(I32x4 sum, I32x4 weights, I32x4 activations) const {
    if constexpr (kDot == Dot::kBoundedQuads) {
      return sum + dot_pairs(dot_byte_pairs(as<int8_t>(weights), as<uint8_t>(activations)), ones_);
    } else {
      return accumulate<kDot>(sum, weights, activations);
    }
  }

 private:
  I16x8 ones_ = splat<int16_t{1}>();
};

template <Dot kDot, size_t Rows, size_t Vectors>
LANEWISE_INLINE void add_extra_steps(Tile<Rows, Vectors>& tile, const std::array<const uint8_t*, Rows>& rows,
                                     const GemmCall& call, size_t column) {
  if (!call.extra_bounds) return;
  const uint32_t* bounds = call.extra_bounds + column / 4;
  if (bounds[0] == bounds[Vectors]) return;
  const Accumulator<kDot> add;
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

template <size_t Rows>
using RowPointers = std::array<const uint8_t*, Rows>;

template <size_t Rows>
LANEWISE_INLINE RowPointers<Rows> advanced(RowPointers<Rows> rows, size_t bytes) {
  LANEWISE_UNROLLED
  for (const uint8_t*& row : rows) pin(row += bytes);
  return rows;
}

/// Adds the steps over the next `bytes` of the rows, and moves the pointers past them.
/// Each row has a pointer of its own, since WebKit is slower with one offset for all.
template <Dot kDot, size_t Rows, size_t Vectors, class Add>
LANEWISE_INLINE void add_steps(Tile<Rows, Vectors>& tile, RowPointers<Rows>& rows, size_t bytes, const int8_t*& weights,
                               const Add& add) {
  const uint8_t* const end = rows[0] + bytes;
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
      if (v == 0) pin(activations = load_splat(rows[r]));
      return add(sums, step[v], activations);
    });
    weights += Vectors * weight_bytes(kDot);
    pin(weights);
    rows = advanced(rows, kStepBytes);
  } while (rows[0] < end);
}

template <Dot kDot, size_t Rows, size_t Vectors>
LANEWISE_INLINE void add_products(Tile<Rows, Vectors>& tile, const std::array<const uint8_t*, Rows>& rows,
                                  const GemmRows& layout, const int8_t* weights) {
  const Accumulator<kDot> add;
  const uint32_t* segment = layout.segment_offsets.data();
  LANEWISE_ROLLED
  do {
    RowPointers<Rows> inputs = advanced(rows, *segment);
    add_steps<kDot>(tile, inputs, layout.segment_bytes, weights, add);
  } while (++segment != layout.segment_offsets.data() + layout.segment_offsets.size());
}

/// The same through 16-bit sums. These take the registers, so the tile waits in memory.
template <size_t Rows, size_t Vectors>
LANEWISE_INLINE void add_short_sums(Tile<Rows, Vectors>& tile, const std::array<const uint8_t*, Rows>& rows,
                                    const GemmCall& call, const int8_t* weights, const std::byte* table) {
  static_assert(4 * Vectors == ShortSumTable::kColumns);
  alignas(16) int32_t memory[4 * Rows * Vectors];
  int32_t* waiting = memory;
  pin(waiting);
  LANEWISE_UNROLLED
  for (size_t i = 0; i < Rows * Vectors; ++i) store(waiting + 4 * i, tile[i / Vectors][i % Vectors]);
  const auto* sums = reinterpret_cast<const int16_t*>(table);
  const uint32_t* segment = call.rows.segment_offsets.data();
  LANEWISE_ROLLED
  do {
    RowPointers<Rows> inputs = advanced(rows, *segment);
    size_t left = call.rows.segment_bytes;
    LANEWISE_ROLLED
    do {
      Tile<Rows, Vectors> lanes;
      const I16x8 factor(static_cast<int16_t>(-call.short_sums.center));
      LANEWISE_UNROLLED
      for (size_t v = 0; v < Vectors; ++v) lanes[0][v] = as<int32_t>(load(sums + 8 * v) * factor);
      lanes.fill(lanes[0]);
      pin(sums += 8 * Vectors);
      const size_t bytes = std::min(left, kShortSumDepth);
      left -= bytes;
      add_steps<Dot::kBoundedQuads>(lanes, inputs, bytes, weights, [](I32x4 sum, I32x4 step, I32x4 activations) {
        return as<int32_t>(as<int16_t>(sum) + dot_byte_pairs(as<int8_t>(step), as<uint8_t>(activations)));
      });
      const I16x8 ones = splat<int16_t{1}>();
      LANEWISE_UNROLLED
      for (size_t i = 0; i < Rows * Vectors; ++i) {
        I32x4 wide = dot_pairs(as<int16_t>(lanes[i / Vectors][i % Vectors]), ones);
        pin(wide);
        store(waiting + 4 * i, wide + load(waiting + 4 * i));
      }
    } while (left != 0);
  } while (++segment != call.rows.segment_offsets.data() + call.rows.segment_offsets.size());
  std::array<I32x4, Vectors> centered_away;
  update(tile, [&](I32x4, size_t r, size_t v) {
    if (r == 0) centered_away[v] = as<int32_t>(load(sums + 8 * v)) * I32x4(call.short_sums.center);
    return load(waiting + 4 * (r * Vectors + v)) + centered_away[v];
  });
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

/// A tile's place in the output, and how much of it lies within.
struct TilePlace {
  size_t row;
  size_t column;
  size_t height;
  /// The start of the tile's first row.
  uint8_t* output;
};

template <size_t Rows, size_t Vectors>
LANEWISE_INLINE void write_bytes(const Tile<Rows, Vectors>& tile, const GemmCall& call, TilePlace place,
                                 const ByteRounder& rounder, bool clamps) {
  constexpr size_t kColumns = 4 * Vectors;
  const size_t stride = call.output_stride;
  ByteTile<Rows, Vectors> bytes = round_tile(tile, call.scales + place.column, rounder);
  if (clamps) {
    LANEWISE_UNROLLED
    for (U8x16& vector : bytes) pin(vector = rounder.clamp(vector));
  }
  uint8_t* to = place.output + place.column;
  const size_t rest = call.columns - place.column;
  if (place.height != Rows) {
    uint8_t edge[sizeof bytes + 16];
    LANEWISE_UNROLLED
    for (size_t i = 0; i < bytes.size(); ++i) store(edge + 16 * i, bytes[i]);
    store_edge<kColumns>(edge, place.height, std::min(kColumns, rest), to, stride);
  } else if (rest >= kColumns) [[likely]] {
    store_tile<Rows, Vectors>(bytes, to, stride);
  } else {
    if (rest & 4) store_part<uint32_t, Rows>(bytes, to, stride);
    if (rest & 2) store_part<uint16_t, Rows>(bytes, to, stride);
    if (rest & 1) store_part<uint8_t, Rows>(bytes, to, stride);
  }
}

template <size_t Rows, size_t Vectors>
LANEWISE_INLINE void store_words(const Tile<Rows, Vectors>& tile, int32_t* to, size_t stride) {
  LANEWISE_UNROLLED
  for (size_t r = 0; r < Rows; ++r, to = moved(to, static_cast<ptrdiff_t>(stride))) {
    pin(to);
    LANEWISE_UNROLLED
    for (size_t v = 0; v < Vectors; ++v) store(to + 4 * v, tile[r][v]);
  }
}

/// As `dequantize_sums`, and one operation at a time, as `round_tile`.
template <size_t Rows, size_t Vectors>
LANEWISE_INLINE void scale_tile(Tile<Rows, Vectors>& tile, const RealScaling& reals, TilePlace place) {
  const float* row_scale = reals.row_scales + place.row * reals.row_step;
  const float* scales = reals.scales + place.column;
  update(tile, [&](I32x4 sums, size_t r, size_t v) {
    if (v == 0 && r != 0) row_scale += reals.row_step;
    return as<int32_t>(xsimd::to_float(sums) * (F32x4(*row_scale) * load(scales + 4 * v)));
  });
  std::array<F32x4, Vectors> bias;
  update(tile, [&](I32x4 lanes, size_t r, size_t v) {
    if (r == 0) bias[v] = load(reals.bias + place.column + 4 * v);
    return as<int32_t>(as<float>(lanes) + bias[v]);
  });
  if (reals.min == -INFINITY && reals.max == INFINITY) return;
  const F32x4 min(reals.min);
  const F32x4 max(reals.max);
  update(tile, [&](I32x4 lanes, size_t, size_t) { return as<int32_t>(clamp(as<float>(lanes), min, max)); });
}

/// Writes sums or floats. Only floats may have a tile that reaches past the output.
template <size_t Rows, size_t Vectors>
LANEWISE_INLINE void write_words(Tile<Rows, Vectors>& tile, const GemmCall& call, TilePlace place) {
  constexpr size_t kColumns = 4 * Vectors;
  int32_t* to = reinterpret_cast<int32_t*>(place.output) + place.column;
  const size_t width = std::min(kColumns, call.columns - place.column);
  bool is_cut = false;
  if (call.reals.scales) {
    scale_tile(tile, call.reals, place);
    is_cut = place.height != Rows || width != kColumns;
  }
  int32_t edge[Rows * kColumns];
  store_words(tile, is_cut ? edge : to, is_cut ? 4 * kColumns : call.output_stride);
  if (!is_cut) return;
  LANEWISE_ROLLED
  for (size_t r = 0; r < place.height; ++r, to = moved(to, static_cast<ptrdiff_t>(call.output_stride))) {
    LANEWISE_ROLLED
    for (size_t c = 0; c < width; c += 4) {
      store_first(reinterpret_cast<float*>(to + c), as<float>(load(edge + r * kColumns + c)), width - c);
    }
  }
}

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

/// Gives each run of tiles that are within the limits of 16-bit sums to that kernel, and the others to the usual one.
void multiply_full_tiles(const GemmKernel& kernel, const GemmCall& call) {
  if (!kHasQuadDot || !call.short_sums.tables) return kernel.full_tiles(call);
  const ShortSumTable table = ShortSumTable::of(call.rows);
  for (size_t row = 0; row < call.rows.count; row += kernel.tile_rows) {
    GemmCall part = kernel.rows_of(call, row, std::min(kernel.tile_rows, call.rows.count - row));
    const auto is_short = [&](size_t column) {
      const std::byte* own = call.short_sums.tables + column / ShortSumTable::kColumns * table.bytes();
      return is_within_limits(part.short_sums.norms, reinterpret_cast<const int32_t*>(own + table.limits_offset()),
                              table.list_length());
    };
    for (bool takes_short = is_short(0); part.first_column < call.columns; takes_short = !takes_short) {
      size_t end = part.first_column + ShortSumTable::kColumns;
      while (end < call.columns && is_short(end) == takes_short) end += ShortSumTable::kColumns;
      part.columns = std::min(end, call.columns);
      (takes_short ? kernel.short_sum_tiles : kernel.full_tiles)(part);
      part.panels += (end - part.first_column) / ShortSumTable::kColumns * call.panel_bytes;
      part.first_column = end;
    }
  }
}

}  // namespace

GemmCall GemmKernel::rows_of(GemmCall call, size_t first, size_t count) const {
  call.rows.offsets += first;
  call.rows.count = count;
  if (call.row_terms) call.row_terms += first;
  if (call.reals.scales) call.reals.row_scales += first * call.reals.row_step;
  if (call.short_sums.tables) call.short_sums.norms += first / tile_rows * ShortSumTable::of(call.rows).list_length();
  call.output = moved(static_cast<std::byte*>(call.output), static_cast<ptrdiff_t>(first * call.output_stride));
  return call;
}

void GemmKernel::multiply(const GemmCall& call) const {
  const size_t rest = call.rows.count % tile_rows;
  const size_t done = call.rows.count - rest;
  multiply_full_tiles(*this, rows_of(call, 0, done));
  if (rest == 0) return;
  GemmCall last = rows_of(call, done, rest);
  // The last tile repeats its last row, where rows beyond it would lie outside the input.
  uint32_t offsets[kMaxTileRows];
  for (size_t r = 0; r < kMaxTileRows; ++r) offsets[r] = last.rows.offsets[std::min(r, rest - 1)];
  last.rows.offsets = offsets;
  if (rest == 1 && !call.scales && !call.reals.scales) return vector(last);
  if (rest <= kLowTileRows && !call.short_sums.tables) return low_tiles(last);
  multiply_full_tiles(*this, last);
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

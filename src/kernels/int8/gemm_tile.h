#pragma once

#include "kernels/int8/gemm.h"
#include "kernels/int8/lanes.h"
#include "kernels/int8/short_sums.h"
#include "kernels/stepping.h"

// A tile of sums in registers, and the ways of adding products to it. Only gemm.cpp includes this and
// gemm_tile_output.h. With external linkage, LLVM would fold fewer offsets into the loads of `add_short_sums`.

namespace lanewise::kernels::int8 {
namespace {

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
  constexpr size_t kStepWeights = Vectors * weight_bytes(kDot);
  const auto add_step = [&](size_t k) __attribute__((always_inline)) {
    std::array<I32x4, Vectors> step;
    LANEWISE_UNROLLED
    for (size_t v = 0; v < Vectors; ++v)
      step[v] = load_weights<kDot>(weights + k * kStepWeights + v * weight_bytes(kDot));
    // Pinned operands keep their order in each product, without which V8 cannot widen the tile to 256 bits.
    LANEWISE_UNROLLED
    for (I32x4& vector : step) pin(vector);
    I32x4 activations;
    update(tile, [&](I32x4 sums, size_t r, size_t v) {
      if (v == 0) pin(activations = load_splat(rows[r] + k * kStepBytes));
      return add(sums, step[v], activations);
    });
  };
  const auto advance = [&](size_t steps) __attribute__((always_inline)) {
    pin(weights += steps * kStepWeights);
    rows = advanced(rows, steps * kStepBytes);
  };
  take_steps<(Rows > kLowTileRows) ? 8 : 1>(ceil_div<size_t>(bytes, kStepBytes), add_step, advance);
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

}  // namespace
}  // namespace lanewise::kernels::int8

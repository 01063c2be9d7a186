#pragma once

#include "base/checked.h"
#include "kernels/int8/gemm_tile.h"

// Writes a finished tile as bytes, floats or sums.

namespace lanewise::kernels::int8 {
namespace {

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

}  // namespace
}  // namespace lanewise::kernels::int8

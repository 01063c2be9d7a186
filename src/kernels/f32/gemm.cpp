#include "kernels/f32/gemm.h"

#include <algorithm>

#include "base/interrupt.h"
#include "kernels/fetch.h"
#include "kernels/stepping.h"

namespace lanewise::kernels {
namespace {

/// The places in the neighbouring panels that a tile `Vectors` wide reads.
template <int Vectors>
struct Panels {
  static constexpr int kCount = (Vectors + 1) / 2;
  static constexpr size_t kWidth = Vectors == 1 ? 4 : 8;
  const float* at[kCount];

  LANEWISE_INLINE Panels(const GemmCall& p, size_t column) {
    LANEWISE_UNROLLED for (int i = 0; i < kCount; ++i) {
      at[i] = p.packed + (column + i * kWidth) * (p.depth + 1);
      pin(at[i]);
    }
  }
  LANEWISE_INLINE F32x4 vector(int v, size_t step = 0) const { return load(at[v / 2] + step * kWidth + v % 2 * 4); }
  LANEWISE_INLINE void advance(size_t steps = 1) {
    LANEWISE_UNROLLED for (int i = 0; i < kCount; ++i) pin(at[i] += steps * kWidth);
  }
};

/// Adds `length` columns of the rows at `a`, times as many rows of the panels, and moves both on.
template <int Rows, int Vectors>
LANEWISE_INLINE void accumulate(F32x4 (&sums)[Rows][Vectors], const float* (&a)[Rows], Panels<Vectors>& panels,
                                size_t length) {
  const auto step = [&](size_t k) __attribute__((always_inline)) {
    F32x4 b[Vectors];
    if constexpr (Rows > 1) {
      LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) b[v] = panels.vector(v, k);
    }
    LANEWISE_UNROLLED for (int r = 0; r < Rows; ++r) {
      const F32x4 factor(a[r][k]);
      LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v)
          pin(sums[r][v] = multiply_add(factor, Rows > 1 ? b[v] : panels.vector(v, k), sums[r][v]));
    }
  };
  const auto advance = [&](size_t steps) __attribute__((always_inline)) {
    panels.advance(steps);
    LANEWISE_UNROLLED for (int r = 0; r < Rows; ++r) pin(a[r] += steps);
  };
  take_steps<Rows >= 4 && Vectors == 2 ? 8 : 1>(length, step, advance);
}

template <int Rows, int Vectors>
LANEWISE_INLINE void start_sums(F32x4 (&sums)[Rows][Vectors], const GemmCall& p, const Panels<Vectors>& bias,
                                size_t row, size_t column) {
  F32x4 first[Vectors];
  LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) first[v] = bias.vector(v);
  if (!p.residual) {
    LANEWISE_UNROLLED for (int r = 0; r < Rows; ++r) {
      LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) sums[r][v] = first[v];
    }
    return;
  }
  const size_t stride = p.residual_stride;
  const float* residual = p.residual + row * stride + column;
  LANEWISE_UNROLLED for (int r = 0; r < Rows; ++r, residual += stride) {
    pin(residual);
    LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) sums[r][v] = load(residual + 4 * v) + first[v];
  }
}

template <int Rows, int Vectors>
LANEWISE_INLINE void store_sums(F32x4 (&sums)[Rows][Vectors], const GemmCall& p, size_t row, size_t column) {
  if (p.min != -INFINITY) {
    const F32x4 min(p.min);
    LANEWISE_UNROLLED for (int r = 0; r < Rows; ++r) {
      LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) sums[r][v] = at_least(sums[r][v], min);
    }
  }
  if (p.max != INFINITY) {
    const F32x4 max(p.max);
    LANEWISE_UNROLLED for (int r = 0; r < Rows; ++r) {
      LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) sums[r][v] = at_most(sums[r][v], max);
    }
  }
  const size_t stride = p.out_stride;
  const size_t left = p.last_column - column;
  float* out = p.out + row * stride + column;
  if (Vectors <= 2 && left < size_t{4} * Vectors) {
    LANEWISE_UNROLLED for (int r = 0; r < Rows; ++r, out += stride) {
      if constexpr (Vectors == 2) store(out, sums[r][0]);
      store_first(out + 4 * (Vectors - 1), sums[r][Vectors - 1], left % 4);
    }
    return;
  }
  LANEWISE_UNROLLED for (int r = 0; r < Rows; ++r, out += stride) {
    pin(out);
    LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) store(out + 4 * v, sums[r][v]);
  }
}

/// Computes [row, row_end) x [column, column_end), which are whole tiles but for the last columns.
template <int Rows, int Vectors, bool Windowed>
void multiply_tiles(const GemmCall& p, size_t row, size_t row_end, size_t first_column, size_t column_end) {
  size_t x = Windowed ? row % p.patches->width : row;
  const float* line = Windowed ? p.a + row / p.patches->width * p.patches->line_stride : p.a;
  const float* next = line + x * p.a_stride;
  LANEWISE_ROLLED for (; row != row_end; row += Rows) {
    const float* starts[Rows];
    LANEWISE_UNROLLED for (int r = 0; r < Rows; ++r) {
      starts[r] = next;
      next += p.a_stride;
      if (Windowed && ++x == p.patches->width) {
        x = 0;
        next = line += p.patches->line_stride;
      }
    }
    LANEWISE_ROLLED for (size_t column = first_column; column < column_end; column += Vectors * 4) {
      F32x4 sums[Rows][Vectors];
      Panels<Vectors> weights(p, column);
      start_sums(sums, p, weights, row, column);
      weights.advance();
      const float* a[Rows];
      LANEWISE_UNROLLED for (int r = 0; r < Rows; ++r) a[r] = starts[r];
      if constexpr (Windowed) {
        const ptrdiff_t* jump = p.patches->jumps;
        const ptrdiff_t* last_jump = jump + p.patches->run_count;
        LANEWISE_ROLLED do {
          accumulate(sums, a, weights, p.patches->run_length);
          LANEWISE_UNROLLED for (int r = 0; r < Rows; ++r) a[r] = moved(a[r], *jump);
        }
        while (++jump != last_jump);
      } else {
        accumulate(sums, a, weights, p.depth);
      }
      store_sums(sums, p, row, column);
    }
  }
}

/// One row has so few sums that they would wait on each other, so it takes four panels at a time: one from each
/// quarter of the range, since memory delivers long streams faster.
void multiply_row(const GemmCall& p, size_t row, size_t /*row_end*/, size_t first_column, size_t column_end) {
  const size_t quarter = (column_end - first_column) / 4;
  const float* const start = p.a + row * p.a_stride;
  const float* const end = start + p.depth;
  LANEWISE_ROLLED for (size_t column = first_column; column < first_column + quarter; column += 8) {
    Panels<2> weights[] = {{p, column}, {p, column + quarter}, {p, column + 2 * quarter}, {p, column + 3 * quarter}};
    F32x4 sums[4][1][2];
    LANEWISE_UNROLLED for (size_t i = 0; i < 4; ++i) start_sums(sums[i], p, weights[i], row, column + i * quarter);
    LANEWISE_ROLLED for (const float* a = start; a != end; ++a) {
      const F32x4 factor(*a);
      LANEWISE_UNROLLED for (size_t i = 0; i < 4; ++i) {
        weights[i].advance();
        LANEWISE_UNROLLED for (int v = 0; v < 2; ++v)
            pin(sums[i][0][v] = multiply_add(factor, weights[i].vector(v), sums[i][0][v]));
      }
    }
    LANEWISE_UNROLLED for (size_t i = 0; i < 4; ++i) store_sums(sums[i], p, row, column + i * quarter);
  }
}

using TileFunction = void (*)(const GemmCall&, size_t, size_t, size_t, size_t);

/// An image seldom leaves a thin tile, so a narrow one serves for the wide one there.
template <int Vectors, bool Windowed, int Thin = Windowed ? std::min(Vectors, 2) : Vectors>
constexpr TileFunction kByRows[] = {
    multiply_tiles<1, Thin, Windowed>,    multiply_tiles<2, Thin, Windowed>,    multiply_tiles<3, Thin, Windowed>,
    multiply_tiles<4, Vectors, Windowed>, multiply_tiles<5, Vectors, Windowed>, multiply_tiles<6, Vectors, Windowed>,
};

/// By whether there are patches, by the tile's width / 8, and by rows - 1.
constexpr const TileFunction* kTileFunctions[2][3] = {{kByRows<1, false>, kByRows<2, false>, kByRows<4, false>},
                                                      {kByRows<1, true>, kByRows<2, true>, kByRows<4, true>}};

/// Rows of `a` stay in the first-level cache while they meet panels of each width.
constexpr size_t kTilesAtOnce = 8;

void multiply_rows(GemmTile tile, const GemmCall& p, size_t tile_rows, size_t row, size_t row_end) {
  count_steps(uint64_t{row_end - row} * p.depth * (p.last_column - p.first_column) / 64);
  for (size_t column = p.first_column; column < p.last_column;) {
    const size_t left = p.last_column - column;
    const size_t width = tile.wide && left >= 16 ? 16 : panel_width(column, p.last_column);
    TileFunction function = kTileFunctions[p.patches ? 1 : 0][width / 8][tile_rows - 1];
    size_t count = width == 16 ? left & ~size_t{15} : width == 8 ? (left + 3) & ~size_t{7} : left;
    if (tile_rows == 1 && left >= 32 && !p.patches) {
      function = multiply_row;
      count = left & ~size_t{31};
    }
    function(p, row, row_end, column, column + count);
    column += count;
  }
}

}  // namespace

void gemm(GemmTile tile, const GemmCall& product) {
  if (product.fetches) {
    fetch_block(product.packed + product.first_column * (product.depth + 1),
                packed_floats(product.depth, product.last_column - product.first_column) * sizeof(float));
  }
  const size_t full = tile.rows;
  size_t left_over = product.rows % full;
  // Two middling tiles are faster than a full one and a thin one, whose few sums wait on each other.
  if (left_over != 0 && left_over < 3 && product.rows > full) left_over += full;
  const size_t whole_end = product.rows - left_over;
  for (size_t row = 0; row < whole_end; row += kTilesAtOnce * full) {
    multiply_rows(tile, product, full, row, std::min(row + kTilesAtOnce * full, whole_end));
  }
  const size_t last = left_over > full ? left_over / 2 : 0;
  if (left_over > 0) multiply_rows(tile, product, left_over - last, whole_end, product.rows - last);
  if (last > 0) multiply_rows(tile, product, last, product.rows - last, product.rows);
}

}  // namespace lanewise::kernels

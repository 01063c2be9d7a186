#include "kernels/f32/reduce.h"

#include <algorithm>
#include <cmath>

#include "kernels/f32/elementwise.h"
#include "kernels/f32/math.h"

namespace lanewise::kernels {
namespace {

template <Reducer Kind>
LANEWISE_INLINE F32x4 combine(F32x4 so_far, F32x4 next) {
  if constexpr (Kind == Reducer::kSum) return so_far + next;
  if constexpr (Kind == Reducer::kPoolMax) return at_least(so_far, next);
  // Spreading a NaN first keeps the chain through `so_far` short.
  const F32x4 nan = xsimd::bitwise_cast(xsimd::isnan(next));
  return (Kind == Reducer::kMax ? at_least(so_far, next) : at_most(so_far, next)) | nan;
}

constexpr float neutral(Reducer kind) {
  if (kind == Reducer::kSum) return 0;
  return kind == Reducer::kMin ? INFINITY : -INFINITY;
}

/// `x` with `filler` in the lanes from `count` on.
LANEWISE_INLINE F32x4 keep_first(F32x4 x, size_t count, float filler) {
  return xsimd::select(xsimd::batch_bool_cast<float>(I32x4(0, 1, 2, 3) < I32x4(static_cast<int32_t>(count))), x,
                       F32x4(filler));
}

/// Reduces `map(vector, position)` over a row, and leaves the result in every lane. A vector may pass the row's end.
template <Reducer Kind, class Map>
LANEWISE_INLINE F32x4 reduce_row(const float* row, size_t length, const Map& map) {
  F32x4 even(neutral(Kind));
  F32x4 odd = even;
  size_t i = 0;
  LANEWISE_ROLLED for (; i + 8 <= length; i += 8) {
    even = combine<Kind>(even, map(load(row + i), i, 4));
    odd = combine<Kind>(odd, map(load(row + i + 4), i + 4, 4));
  }
  LANEWISE_ROLLED for (; i < length; i += 4) {
    even = combine<Kind>(even, keep_first(map(load(row + i), i, length - i), length - i, neutral(Kind)));
  }
  even = combine<Kind>(even, odd);
  even = combine<Kind>(xsimd::zip_lo(even, even), xsimd::zip_hi(even, even));
  return combine<Kind>(xsimd::zip_lo(even, even), xsimd::zip_hi(even, even));
}

constexpr auto kUnchanged = [](F32x4 x, size_t /*position*/, size_t /*left*/) { return x; };

template <class Map>
LANEWISE_INLINE void map_row(const float* row, size_t length, float* out, const Map& map) {
  size_t i = 0;
  LANEWISE_ROLLED for (; i + 4 <= length; i += 4) store(out + i, map(load(row + i), i));
  if (i < length) store_first(out + i, map(load(row + i), i), length - i);
}

template <Reducer Kind, int Vectors>
LANEWISE_INLINE void reduce_channels(const WindowReduction& r, const float* input, float* out, size_t count) {
  F32x4 results[Vectors];
  LANEWISE_UNROLLED for (F32x4& result : results) result = splat<neutral(Kind)>();
  const size_t step = r.column_stride;
  LANEWISE_ROLLED for (size_t rows = r.rows; rows > 0; --rows, input += r.row_stride) {
    const float* at = input;
    LANEWISE_ROLLED for (size_t columns = r.columns; columns > 0; --columns, at += step) {
      pin(at);
      LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) results[v] = combine<Kind>(results[v], load(at + 4 * v));
    }
  }
  LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) {
    store_first(out + 4 * v, Kind == Reducer::kSum ? results[v] * F32x4(r.scale) : results[v],
                Vectors == 1 ? count : 4);
  }
}

template <Reducer Kind>
void reduce_windows_by(const WindowReduction& r) {
  LANEWISE_ROLLED for (size_t i = 0; i < r.outputs; ++i) {
    const float* input = r.input + i * r.window_stride;
    float* out = r.out + i * r.out_stride;
    size_t c = 0;
    LANEWISE_ROLLED for (; c + 32 <= r.channels; c += 32) reduce_channels<Kind, 8>(r, input + c, out + c, 32);
    if (c + 16 <= r.channels) {
      reduce_channels<Kind, 4>(r, input + c, out + c, 16);
      c += 16;
    }
    if (c + 8 <= r.channels) {
      reduce_channels<Kind, 2>(r, input + c, out + c, 8);
      c += 8;
    }
    LANEWISE_ROLLED for (; c < r.channels; c += 4) reduce_channels<Kind, 1>(r, input + c, out + c, r.channels - c);
  }
}

template <Reducer Kind>
void reduce_rows_by(const float* input, size_t rows, size_t length, float scale, float* out) {
  // Summing a long row in pieces keeps small elements from vanishing beside the total.
  constexpr size_t kPiece = 4096;
  LANEWISE_ROLLED for (size_t row = 0; row < rows; ++row, input += length) {
    F32x4 result(neutral(Kind));
    LANEWISE_ROLLED for (size_t i = 0; i < length; i += kPiece) {
      result = combine<Kind>(result, reduce_row<Kind>(input + i, std::min(kPiece, length - i), kUnchanged));
    }
    out[row] = result.get(0) * scale;
  }
}

}  // namespace

bool all_finite(const float* values, size_t count) {
  // Zero times a finite number stays zero, and times any other is NaN from then on.
  F32x4 zeros[8];
  LANEWISE_UNROLLED for (F32x4& zero : zeros) zero = F32x4(0.0F);
  LANEWISE_ROLLED for (; count >= 32; count -= 32, values += 32) {
    pin(values);
    LANEWISE_UNROLLED for (size_t v = 0; v < 8; ++v) zeros[v] *= load(values + 4 * v);
  }
  LANEWISE_ROLLED for (size_t i = 0; i < count; i += 4) zeros[0] *= keep_first(load(values + i), count - i, 0);
  LANEWISE_UNROLLED for (size_t v = 1; v < 8; ++v) zeros[0] += zeros[v];
  return !xsimd::any(xsimd::isnan(zeros[0]));
}

void reduce_windows(Reducer reducer, const WindowReduction& reduction) {
  constexpr void (*kFunctions[])(const WindowReduction&) = {
      reduce_windows_by<Reducer::kSum>, reduce_windows_by<Reducer::kMax>, reduce_windows_by<Reducer::kMin>,
      reduce_windows_by<Reducer::kPoolMax>};
  kFunctions[static_cast<size_t>(reducer)](reduction);
}

void reduce_rows(Reducer reducer, const float* input, size_t rows, size_t length, float scale, float* out) {
  const auto function = reducer == Reducer::kSum   ? reduce_rows_by<Reducer::kSum>
                        : reducer == Reducer::kMin ? reduce_rows_by<Reducer::kMin>
                                                   : reduce_rows_by<Reducer::kMax>;
  function(input, rows, length, scale, out);
}

void softmax_rows(const float* input, size_t rows, size_t length, bool logarithm, float* out) {
  LANEWISE_ROLLED for (; rows > 0; --rows, input += length, out += length) {
    const F32x4 largest = reduce_row<Reducer::kPoolMax>(input, length, kUnchanged);
    const F32x4 total = reduce_row<Reducer::kSum>(input, length, [&](F32x4 x, size_t position, size_t left) {
      const F32x4 power = exp_of_nonpositive(x - largest);
      if (!logarithm) store_first(out + position, power, left);
      return power;
    });
    if (logarithm) {
      const F32x4 shift(std::log(total.get(0)));
      map_row(input, length, out, [&](F32x4 x, size_t /*position*/) { return x - largest - shift; });
    } else {
      const F32x4 factor = F32x4(1.0F) / total;
      map_row(out, length, out, [&](F32x4 x, size_t /*position*/) { return x * factor; });
    }
  }
}

void softmax_columns(const float* input, size_t length, size_t stride, size_t columns, bool logarithm, float* out) {
  // A strip is read along its rows, which may lie far apart, and stays in the cache between the passes.
  constexpr size_t kStrip = 128;
  const size_t end = length * stride;
  LANEWISE_ROLLED for (size_t first = 0; first < columns; first += kStrip, input += kStrip, out += kStrip) {
    const size_t width = std::min(kStrip, columns - first);
    float largest[kStrip];
    float totals[kStrip];
    LANEWISE_ROLLED for (size_t i = 0; i < width; i += 4) {
      store(largest + i, splat<-INFINITY>());
      store(totals + i, F32x4(0.0F));
    }
    LANEWISE_ROLLED for (size_t row = 0; row < end; row += stride) {
      LANEWISE_ROLLED for (size_t i = 0; i < width; i += 4)
          store(largest + i, at_least(load(largest + i), load(input + row + i)));
    }
    LANEWISE_ROLLED for (size_t row = 0; row < end; row += stride) {
      LANEWISE_ROLLED for (size_t i = 0; i < width; i += 4) {
        const F32x4 shifted = load(input + row + i) - load(largest + i);
        const F32x4 power = exp_of_nonpositive(shifted);
        store(totals + i, load(totals + i) + power);
        store_first(out + row + i, logarithm ? shifted : power, width - i);
      }
    }
    (logarithm ? kLog : kReciprocal).run({.a = totals, .out = totals, .count = (width + 3) / 4 * 4});
    LANEWISE_ROLLED for (size_t row = 0; row < end; row += stride) {
      LANEWISE_ROLLED for (size_t i = 0; i < width; i += 4) {
        const F32x4 x = load(out + row + i);
        store_first(out + row + i, logarithm ? x - load(totals + i) : x * load(totals + i), width - i);
      }
    }
  }
}

void normalize_rows(const RowNormalization& normalization, const float* input, size_t rows, float* out) {
  const auto [length, scale, bias, epsilon, subtract_mean] = normalization;
  const F32x4 count(static_cast<float>(length));
  LANEWISE_ROLLED for (; rows > 0; --rows, input += length, out += length) {
    const F32x4 mean = subtract_mean ? reduce_row<Reducer::kSum>(input, length, kUnchanged) / count : F32x4(0.0F);
    const F32x4 squares = reduce_row<Reducer::kSum>(
        input, length, [&](F32x4 x, size_t /*position*/, size_t /*left*/) { return (x - mean) * (x - mean); });
    const F32x4 factor = F32x4(1.0F) / xsimd::sqrt(squares / count + F32x4(epsilon));
    map_row(input, length, out, [&](F32x4 x, size_t position) {
      x = (x - mean) * factor;
      if (scale) x *= load(scale + position);
      return bias ? x + load(bias + position) : x;
    });
  }
}

}  // namespace lanewise::kernels

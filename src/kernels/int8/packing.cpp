#include "kernels/int8/packing.h"

#include "kernels/int8/lanes.h"

namespace lanewise::kernels::int8 {
namespace {

/// Columns are packed eight at a time. `Step` is an integer as wide as one column's part of a step.
constexpr size_t kStrip = 8;

struct Strip {
  const uint8_t* weights;
  size_t first_column;
  uint8_t flip;
  uint8_t* to;
};

template <class Step>
void pack_by_column(const PanelLayout& layout, Strip strip) {
  constexpr size_t kVectorsPerStep = sizeof(Step) / 2;
  const size_t step_bytes = layout.kernel->panel_columns * sizeof(Step);
  std::array<const uint8_t*, kStrip> columns;
  for (size_t c = 0; c < kStrip; ++c) {
    columns[c] = strip.weights + std::min(strip.first_column + c, layout.columns - 1) * layout.depth();
  }
  for (size_t segment = 0; segment < layout.depth(); segment += layout.segment_length) {
    for (size_t at = 0; at < layout.segment_length; at += 16) {
      const size_t length = std::min<size_t>(16, layout.segment_length - at);
      const U8x16 mask = first_bytes(length);
      std::array<Vector<Step>, kStrip> block;
      LANEWISE_UNROLLED
      for (size_t c = 0; c < kStrip; ++c) block[c] = as<Step>((load(columns[c] + segment + at) ^ strip.flip) & mask);
      // Three perfect shuffles turn [column][step] into [step][column].
      LANEWISE_UNROLLED
      for (int round = 0; round < 3; ++round) {
        const std::array<Vector<Step>, kStrip> before = block;
        LANEWISE_UNROLLED
        for (size_t i = 0; i < kStrip / 2; ++i) {
          block[2 * i] = xsimd::zip_lo(before[i], before[i + kStrip / 2]);
          block[2 * i + 1] = xsimd::zip_hi(before[i], before[i + kStrip / 2]);
        }
      }
      LANEWISE_UNROLLED
      for (size_t step = 0; step < 16 / sizeof(Step); ++step) {
        if (step * sizeof(Step) >= length) break;
        for (size_t v = 0; v < kVectorsPerStep; ++v) {
          store(strip.to + 16 * v, as<uint8_t>(block[step * kVectorsPerStep + v]));
        }
        strip.to += step_bytes;
      }
    }
  }
}

template <class Step>
void pack_by_depth(const PanelLayout& layout, Strip strip) {
  const size_t depth = layout.depth();
  const size_t stride = layout.columns;
  const size_t step_bytes = layout.kernel->panel_columns * sizeof(Step);
  const uint8_t* weights = strip.weights + strip.first_column;
  const auto row = [&](size_t k) { return k < depth ? load_half(weights + k * stride) ^ strip.flip : U8x16(0); };
  for (size_t k = 0; k < depth; k += sizeof(Step), strip.to += step_bytes) {
    const U8x16 first = xsimd::zip_lo(row(k), row(k + 1));
    if constexpr (sizeof(Step) == 2) {
      store(strip.to, first);
    } else {
      const I16x8 second = as<int16_t>(xsimd::zip_lo(row(k + 2), row(k + 3)));
      store(strip.to, as<uint8_t>(xsimd::zip_lo(as<int16_t>(first), second)));
      store(strip.to + 16, as<uint8_t>(xsimd::zip_hi(as<int16_t>(first), second)));
    }
  }
}

/// The sums of the four columns whose first step lies at `packed`.
template <class Step>
I32x4 sum_columns(const PanelLayout& layout, const uint8_t* packed) {
  const size_t step_bytes = layout.kernel->panel_columns * sizeof(Step);
  const size_t steps = layout.panel_bytes() / step_bytes;
  I32x4 sums(0);
  LANEWISE_ROLLED
  for (size_t step = 0; step < steps; ++step, packed += step_bytes) {
    if constexpr (sizeof(Step) == 2) {
      sums += dot_pairs(load_widened(reinterpret_cast<const int8_t*>(packed)), I16x8(1));
    } else {
      sums += sum_quads(load(packed) ^ kTopBit) - 4 * kTopBit;
    }
  }
  return sums;
}

template <class Step>
void pack_strip(const PanelLayout& layout, WeightOrder order, const Strip& strip, int32_t* column_sums) {
  (order == WeightOrder::kByColumn ? pack_by_column<Step> : pack_by_depth<Step>)(layout, strip);
  LANEWISE_ROLLED
  for (size_t c = 0; c < kStrip; c += 4) store(column_sums + c, sum_columns<Step>(layout, strip.to + c * sizeof(Step)));
}

template <size_t kSize>
LANEWISE_INLINE void store_staged(uint8_t* to, U8x16 bytes) {
  if constexpr (kSize == 1) {
    store(to, bytes);
  } else {
    store(to, as<uint8_t>(widen_low(bytes)));
    store(to + 16, as<uint8_t>(widen_high(bytes)));
  }
}

/// Each run overwrites what the one before it wrote past its end.
template <size_t kSize>
void stage(const Band& band, uint8_t flip, uint8_t* staged) {
  const U8x16 padding(band.padding ^ flip);
  const auto pad = [&](int length) {
    LANEWISE_ROLLED
    for (int at = 0; at < length; at += 16) store_staged<kSize>(staged + at * kSize, padding);
    staged += length * kSize;
  };
  const int before = std::clamp(-band.left, 0, band.row_length);
  const int inside = std::clamp(band.image_row_length - band.left - before, 0, band.row_length - before);
  for (int y = band.top; y < band.top + band.rows; ++y) {
    if (y < 0 || y >= band.image_rows || inside == 0) {
      pad(band.row_length);
      continue;
    }
    pad(before);
    const uint8_t* from = band.image + static_cast<ptrdiff_t>(y) * band.image_row_length + (band.left + before);
    LANEWISE_ROLLED
    for (int at = 0; at < inside; at += 16) store_staged<kSize>(staged + at * kSize, load(from + at) ^ flip);
    staged += inside * kSize;
    pad(band.row_length - before - inside);
  }
}

}  // namespace

void pack_panels(const PanelLayout& layout, const uint8_t* weights, WeightOrder order, uint8_t flip, int8_t* panels,
                 int32_t* column_sums) {
  const size_t width = layout.kernel->panel_columns;
  const size_t step_size = depth_of(layout.kernel->dot);
  const auto pack = step_size == 2 ? pack_strip<uint16_t> : pack_strip<uint32_t>;
  for (size_t column = 0; column < round_up(layout.columns, width); column += kStrip) {
    int8_t* to = panels + column / width * layout.panel_bytes() + column % width * step_size;
    pack(layout, order, {weights, column, flip, reinterpret_cast<uint8_t*>(to)}, column_sums + column);
  }
}

void stage_band(Dot dot, const Band& band, uint8_t flip, uint8_t* staged) {
  (staged_size(dot) == 1 ? stage<1> : stage<2>)(band, flip, staged);
}

}  // namespace lanewise::kernels::int8

#include "kernels/int8/short_sums.h"

#include "kernels/int8/lanes.h"

namespace lanewise::kernels::int8 {

void tabulate_panel(const PanelLayout& layout, const int8_t* panel, std::byte* table) {
  constexpr size_t kColumns = ShortSumTable::kColumns;
  const ShortSumTable parts = ShortSumTable::of(layout);
  auto* sums = reinterpret_cast<int16_t*>(table);
  auto* limits = reinterpret_cast<int32_t*>(table + parts.limits_offset());
  store(limits + parts.list_length() - 4, I32x4(0));
  const I16x8 ones = splat<int16_t{1}>();
  std::array totals{I32x4(0), I32x4(0)};
  for (size_t segment = 0; segment < layout.segments; ++segment) {
    for (size_t first = 0; first < layout.segment_length; first += kShortSumDepth) {
      const size_t steps = ceil_div<size_t>(std::min(kShortSumDepth, layout.segment_length - first), 4);
      I32x4 largest(1);
      LANEWISE_UNROLLED
      for (size_t v = 0; v < totals.size(); ++v, sums += I16x8::size) {
        std::array lanes{I32x4(0), I32x4(0)};
        std::array norms = lanes;
        LANEWISE_ROLLED
        for (size_t step = 0; step < steps; ++step) {
          LANEWISE_UNROLLED
          for (size_t half = 0; half < 2; ++half) {
            const I16x8 weights = load_widened(panel + 4 * kColumns * step + 16 * v + 8 * half);
            lanes[half] += dot_pairs(weights, ones);
            norms[half] += dot_pairs(weights, weights);
          }
        }
        const I16x8 block_sums = narrow(lanes[0], lanes[1]);
        store(sums, block_sums);
        totals[v] += sum_pairs(block_sums);
        largest = xsimd::max(largest, xsimd::max(norms[0], norms[1]));
      }
      *limits++ = INT16_MAX * INT16_MAX / xsimd::reduce_max(largest);
      panel += 4 * kColumns * steps;
    }
  }
  store(sums, as<int16_t>(totals[0]));
  store(sums + I16x8::size, as<int16_t>(totals[1]));
}

void measure_rows(const GemmRows& rows, size_t tile_rows, uint8_t center, int32_t* norms) {
  const I16x8 centers(center);
  const size_t length = ShortSumTable::of(rows).list_length();
  for (size_t first_row = 0; first_row < rows.count; first_row += tile_rows, norms += length) {
    const size_t last_row = std::min(first_row + tile_rows, rows.count);
    store(norms + length - 4, I32x4(0));
    int32_t* to = norms;
    for (const uint32_t segment : rows.segment_offsets) {
      for (size_t first = 0; first < rows.segment_bytes; first += kShortSumDepth) {
        // Bytes past a segment's end can only raise the bound.
        const size_t bytes = round_up<size_t>(std::min(kShortSumDepth, rows.segment_bytes - first), 16);
        I32x4 largest(0);
        LANEWISE_ROLLED
        for (size_t row = first_row; row < last_row; ++row) {
          const uint8_t* from = rows.data + rows.offsets[row] + segment + first;
          I32x4 squares(0);
          LANEWISE_ROLLED
          for (const uint8_t* end = from + bytes; from != end; from += 16) {
            pin(from);
            const I16x8 low = load_widened(from) - centers;
            const I16x8 high = load_widened(from + 8) - centers;
            squares += dot_pairs(low, low) + dot_pairs(high, high);
          }
          // Each half of the vector has every other step.
          const auto halves = as<int64_t>(squares);
          largest = xsimd::max(largest, squares + as<int32_t>(xsimd::zip_hi(halves, halves)));
        }
        *to++ = std::max(largest.get(0), largest.get(1));
      }
    }
  }
}

bool is_within_limits(const int32_t* norms, const int32_t* limits, size_t list_length) {
  I32x4 shortfalls(0);
  LANEWISE_ROLLED
  for (size_t i = 0; i < list_length; i += 4) shortfalls |= load(limits + i) - load(norms + i);
  return xsimd::none(shortfalls < I32x4(0));
}

}  // namespace lanewise::kernels::int8

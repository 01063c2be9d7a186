#include "kernels/int8/row_sums.h"

#include "kernels/int8/lanes.h"

namespace lanewise::kernels::int8 {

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

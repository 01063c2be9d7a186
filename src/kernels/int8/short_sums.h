#pragma once

#include "kernels/int8/packing.h"

// Lets `Dot::kBoundedQuads` keep its sums in 16-bit lanes over a block of the depth, which saves one instruction of
// three. A lane takes two of each step's four products, for one column.
//
// A lane starts at -center * (the sum of its weights), and may wrap, so it ends as the sum of (activation - center) *
// weight, modulo 2^16. By the Cauchy-Schwarz inequality that is the sum itself when the norms of its centred
// activations and of its weights multiply to at most 32,767. Tiles where they do not keep 32-bit sums.

namespace lanewise::kernels::int8 {

/// Each segment is cut into blocks of this many weights, and a shorter one for the rest.
inline constexpr size_t kShortSumDepth = 64;

/// A panel's table holds, for each block, the sum of each lane's weights in 16 bits; then the sum of each column's
/// weights in 32; and then, for each block, the largest squared norm that activations may have.
struct ShortSumTable {
  static constexpr size_t kColumns = 8;
  static constexpr size_t kSumsBytes = 4 * kColumns;

  size_t blocks = 0;

  static ShortSumTable of(const PanelLayout& layout) {
    return {layout.segments * ceil_div(layout.segment_length, kShortSumDepth)};
  }
  static ShortSumTable of(const GemmRows& rows) {
    return {rows.segment_offsets.size() * ceil_div(rows.segment_bytes, kShortSumDepth)};
  }

  /// The length of a list that has an entry for each block.
  size_t list_length() const { return round_up<size_t>(blocks, 4); }
  size_t totals_offset() const { return blocks * kSumsBytes; }
  size_t limits_offset() const { return totals_offset() + kSumsBytes; }
  size_t bytes() const { return limits_offset() + 4 * list_length(); }
};

/// For a panel from `fit_panel`.
void tabulate_panel(const PanelLayout& layout, const int8_t* panel, std::byte* table);

/// Writes a list for each tile of rows: for each block, a bound on the squared norm of any lane's centred activations.
void measure_rows(const GemmRows& rows, size_t tile_rows, uint8_t center, int32_t* norms);

/// Whether a tile's list of `norms` is within a panel's `limits` throughout.
bool is_within_limits(const int32_t* norms, const int32_t* limits, size_t list_length);

}  // namespace lanewise::kernels::int8

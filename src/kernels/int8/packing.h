#pragma once

#include "base/checked.h"
#include "kernels/int8/gemm.h"

// Brings both sides of a product into the form that a `GemmKernel` reads.

namespace lanewise::kernels::int8 {

/// Packed weights are panels of columns. A panel is a list of steps, and a step holds the next two or four weights
/// of each column. Each segment is filled up to whole steps with zeros.
struct PanelLayout {
  const GemmKernel* kernel = nullptr;
  size_t columns = 0;
  size_t segments = 1;
  size_t segment_length = 0;

  size_t depth() const { return segments * segment_length; }
  size_t panel_bytes() const {
    return segments * round_up(segment_length, depth_of(kernel->dot)) * kernel->panel_columns;
  }
  int64_t bytes() const {
    return static_cast<int64_t>(ceil_div(columns, kernel->panel_columns)) * static_cast<int64_t>(panel_bytes());
  }
};

/// How a matrix of weights lies in memory. `kByDepth` allows only one segment.
enum class WeightOrder : uint8_t { kByColumn, kByDepth };

/// Packs `weights`, which `flip` makes signed, and writes each column's sum, in whole panels.
void pack_panels(const PanelLayout& layout, const uint8_t* weights, WeightOrder order, uint8_t flip, int8_t* panels,
                 int32_t* column_sums);

/// A rectangle of an image, which may reach past its edges. Lengths are in elements.
struct Band {
  const uint8_t* image = nullptr;
  int image_rows = 0;
  int image_row_length = 0;
  int top = 0;
  int left = 0;
  int rows = 0;
  int row_length = 0;
  /// The stored value of what lies outside.
  uint8_t padding = 0;
};

/// The bytes of a staged activation.
constexpr size_t staged_size(Dot dot) { return 4 / depth_of(dot); }
/// `stage_band` may write this far past the band.
inline constexpr size_t kStagingSlack = 32;

/// Copies `band` with each byte flipped by `flip`, and widened for `Dot::kPairs`.
void stage_band(Dot dot, const Band& band, uint8_t flip, uint8_t* staged);

}  // namespace lanewise::kernels::int8

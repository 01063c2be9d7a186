#pragma once

#include <span>
#include <string_view>

#include "kernels/int8/finishing.h"
#include "kernels/int8/operands.h"

namespace lanewise::kernels::int8 {

/// The left side of a product, in the form that the kernel's `Dot` multiplies (see `stage_band`). A row is a list of
/// equally long segments at the same offsets from each row's start: one for a matrix, and one for each row or tap of
/// a convolution's window, which is how windows are read where they lie.
struct GemmRows {
  const uint8_t* data = nullptr;
  const uint32_t* offsets = nullptr;
  size_t count = 0;
  std::span<const uint32_t> segment_offsets;
  /// Kernels read it rounded up to four, against weights of zero.
  size_t segment_bytes = 0;
};

inline constexpr size_t kMaxTileRows = 6;
inline constexpr size_t kLowTileRows = 3;
inline constexpr size_t kMaxPanelColumns = 16;

/// What four columns' weights lack at one step, for the 8-bit dot products: see fitting.h.
struct ExtraStep {
  int8_t weights[16];
  uint16_t segment;
  uint16_t offset;
};

/// What `Dot::kBoundedQuads` needs to keep its sums in 16 bits: see short_sums.h.
struct ShortSums {
  /// From `tabulate_panel`, one after the other. Null for 32-bit sums throughout.
  const std::byte* tables = nullptr;
  /// From `measure_rows`, with this `center`.
  const int32_t* norms = nullptr;
  uint8_t center = 0;
};

/// output = rows * panels + bias + row_terms. Sums wrap.
struct GemmCall {
  GemmRows rows;
  /// From `pack_panels`.
  const int8_t* panels = nullptr;
  size_t panel_bytes = 0;
  /// Columns 4i to 4i + 3 have the extra steps from extra_bounds[i] to extra_bounds[i + 1]. Null for none.
  const ExtraStep* extra_steps = nullptr;
  const uint32_t* extra_bounds = nullptr;
  ShortSums short_sums;
  /// Zero, but where `multiply` hands some of the panels to one function. `panels` then starts there, and the other
  /// pointers still at column 0.
  size_t first_column = 0;
  size_t columns = 0;
  const int32_t* bias = nullptr;
  /// One for each row, with `kMaxTileRows` spare; or null. Not for `Dot::kBoundedQuads`.
  const int32_t* row_terms = nullptr;
  /// With one scale for each column, the output is bytes in `range`. With `reals.scales` it is floats. With
  /// neither, it is int32 sums, in whole tiles.
  const float* scales = nullptr;
  ByteRange range;
  RealScaling reals;
  void* output = nullptr;
  /// In bytes.
  size_t output_stride = 0;
};

/// A tile, and the packing that goes with it.
struct GemmKernel {
  using Function = void (*)(const GemmCall&);

  std::string_view name;
  std::string_view vector_name;
  Dot dot;
  size_t tile_rows;
  size_t panel_columns;
  Function full_tiles;
  Function low_tiles;
  /// For a single row. It gives only int32 sums.
  Function vector;
  /// As `full_tiles`, for tiles within the limits of `short_sums`. Only `Dot::kBoundedQuads` has it.
  Function short_sum_tiles = nullptr;

  void multiply(const GemmCall& call) const;
  /// The call for `count` of the rows, from the start of a tile on.
  GemmCall rows_of(GemmCall call, size_t first, size_t count) const;
};

/// Every kernel of this build.
std::span<const GemmKernel> gemm_kernels();

}  // namespace lanewise::kernels::int8

#pragma once

#include "kernels/int8/packing.h"

// Fits packed weights to an 8-bit dot product. Each weight must fit a signed byte, also with its zero point taken off,
// and some instructions limit the sum of two neighbours. What does not fit is taken out, and added by extra steps.

namespace lanewise::kernels::int8 {

/// The magnitude up to which two neighbouring weights may add up.
constexpr int32_t largest_pair_sum(Dot dot) {
  // 255 times this still fits the 16 bits that the instruction saturates to.
  if (dot == Dot::kBoundedQuads) return 128;
  // On Arm, an engine's baseline tier adds two products in 16 bits, which only -128 * -128 twice over overflows. Its
  // optimised tier does not, so no probe can tell which will run a kernel.
  return dot == Dot::kSignedQuads ? 255 : 256;
}

/// Whether some pair of these packed weights is too large for `Dot::kSignedQuads`. `bytes` is a multiple of 16.
bool has_extreme_pair(const int8_t* panels, size_t bytes);

/// The extra steps of all panels, while they are made.
struct ExtraSteps {
  ExtraStep* steps = nullptr;
  size_t capacity = 0;
  size_t count = 0;
};

/// Rewrites one panel of four-byte steps in place as the part that fits of each weight plus its column's entry of
/// `offsets`, for its first `columns` columns. It appends the rest to `extras`, and sets `ends` to their count after
/// each four columns. False, with the panel spoilt, when there is no room for them.
bool fit_panel(const PanelLayout& layout, int8_t* panel, size_t columns, const int32_t* offsets, ExtraSteps& extras,
               uint32_t* ends);

}  // namespace lanewise::kernels::int8

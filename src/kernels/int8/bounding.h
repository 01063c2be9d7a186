#pragma once

#include "kernels/int8/packing.h"

// Fits weights to `Dot::kBoundedQuads`. Two neighbouring weights are safe for it when they add up to at most 128 in
// magnitude, since 255 times that still fits 16 bits. What does not fit is taken out, and added by extra steps.

namespace lanewise::kernels::int8 {

/// Whether the relaxed 16-bit dot product here reads its second operand as unsigned, as on x86.
bool has_bounded_dot();

/// The extra steps of all panels, while they are made.
struct ExtraSteps {
  ExtraStep* steps = nullptr;
  size_t capacity = 0;
  size_t count = 0;
};

/// Rewrites one panel of four-byte steps in place as the safe part of each weight plus its column's entry of
/// `offsets`, for its first `columns` columns. It appends the rest to `extras`, and sets `ends` to their count after
/// each four columns. False, with the panel spoilt, when they do not fit.
bool bound_panel(const PanelLayout& layout, int8_t* panel, size_t columns, const int32_t* offsets, ExtraSteps& extras,
                 uint32_t* ends);

}  // namespace lanewise::kernels::int8

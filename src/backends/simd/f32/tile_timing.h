#pragma once

#include "kernels/product_f32.h"

namespace lanewise {

/// The floating-point operations per second of a tile whose operands are in the first-level cache, measured now.
double measure_tile(kernels::ProductTile tile);

/// Whether the 16-wide tile clearly beats `narrow` here. Timed once for the whole runtime.
bool wide_tile_is_faster(kernels::ProductTile narrow);

}  // namespace lanewise

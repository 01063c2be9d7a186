#pragma once

#include "kernels/copy.h"

namespace lanewise::kernels {

/// For a grid of bytes whose source is consecutive down a column, and whose destination is along a row. False, with
/// nothing done, for a grid too small or too thin for its vectors.
bool transpose_bytes(const GridCopy& grid);

}  // namespace lanewise::kernels

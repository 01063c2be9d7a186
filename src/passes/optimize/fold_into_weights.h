#pragma once

#include <optional>
#include <vector>

#include "passes/rewriter.h"

namespace lanewise {

/// Gives each float convolution and matrix product the constant scales and shifts that follow it, batch
/// normalisation among them; gives windows the padding before them; and makes a pool over a whole image a reduction.
/// It expects transposes to have been sunk.
void fold_into_weights(Graph& graph);

/// What a constant-mode Pad adds at the starts and then the ends of the spatial axes, if it leaves the others alone.
std::optional<std::vector<int64_t>> spatial_padding(const Rewriter& rewriter, const Node& pad);

}  // namespace lanewise

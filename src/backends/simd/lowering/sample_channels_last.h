#pragma once

#include "graph/graph.h"
#include "ops/vision/ops.h"

namespace lanewise {

/// Gives the operators that read whole pixels channels-last images, between transposes that `sink_transposes` can then
/// cancel against those of the layers around them.
void sample_channels_last(Graph& graph);

namespace ops {
/// As the operators of those names, over two axes, but every operand with four axes is channels-last.
inline constexpr Op PixelRoiAlign{"RoiAlign", 0, RoiAlign.keys};
inline constexpr Op PixelDeformConv{"DeformConv", 0, DeformConv.keys};
}  // namespace ops

}  // namespace lanewise

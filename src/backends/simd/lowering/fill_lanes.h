#pragma once

#include "graph/graph.h"

namespace lanewise {

/// Rearranges the input of a node whose kernel would otherwise leave most lanes idle, or not take it at all. A
/// depthwise convolution with several outputs for each channel gets each channel that often, and an integer softmax
/// gets its lines along the last axis.
void fill_lanes(Graph& graph);

}  // namespace lanewise

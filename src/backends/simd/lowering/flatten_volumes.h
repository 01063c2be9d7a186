#pragma once

#include "graph/graph.h"

namespace lanewise {

/// Turns pools and integer convolutions over three axes into ones over fewer, which have tuned kernels. A pool works
/// on the planes and then across them. A convolution takes the planes that its kernel meets as more channels.
void flatten_volumes(Graph& graph);

}  // namespace lanewise

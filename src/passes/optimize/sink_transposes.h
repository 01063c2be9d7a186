#pragma once

#include "graph/graph.h"

namespace lanewise {

/// Moves each Transpose down through the operators that can work in any layout, until it cancels with another or
/// meets one that cannot. A channels-first model then runs channels-last from its first window to its last.
void sink_transposes(Graph& graph);

}  // namespace lanewise

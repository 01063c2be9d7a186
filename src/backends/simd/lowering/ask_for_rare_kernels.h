#pragma once

#include "graph/graph.h"

namespace lanewise {

/// For a module that lacks the rare kernels: refuses a graph in which one would save much time, so that the loader
/// takes it to the full module.
void ask_for_rare_kernels(Graph& graph);

/// While this is set, it refuses only what cannot run at all. The loader sets it when there is no full module to fetch.
void settle_for_reference_kernels(bool settles);

}  // namespace lanewise

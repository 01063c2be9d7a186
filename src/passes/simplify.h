#pragma once

#include <vector>

#include "graph/graph.h"

namespace lanewise {

/// Applies the rewrites that hold for every backend to this graph, not to its subgraphs.
void simplify(Graph& graph);

/// A pass that `simplify` applies to graphs with quantized operators.
using QuantizedPass = void (*)(Graph&);

/// Those that this module's profile lists. Defined in src/profiles.
std::vector<QuantizedPass> linked_quantized_passes();

}  // namespace lanewise

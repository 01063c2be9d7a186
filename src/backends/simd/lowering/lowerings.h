#pragma once

#include <vector>

#include "backends/simd/settings.h"
#include "graph/graph.h"

namespace lanewise {

/// One of the passes by which the SIMD backend prepares a graph for its kernels.
struct Lowering {
  const char* name;
  void (*run)(Graph&, const SimdSettings&);
};

/// Those that this module's profile lists, in their order. Defined in src/profiles.
std::vector<Lowering> linked_lowerings();

/// A pass that needs no settings.
template <void (*Pass)(Graph&)>
void without_settings(Graph& graph, const SimdSettings& /*settings*/) {
  Pass(graph);
}

}  // namespace lanewise

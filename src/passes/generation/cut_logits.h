#pragma once

#include "graph/graph.h"

namespace lanewise {

/// Adds an input to the graph: a list of one number, the first position of the [batch, positions, vocabulary] output
/// that a run wants, such as 0 or -1. The others are cut before the product that makes them.
void cut_logits(Graph& graph, size_t output);

}  // namespace lanewise

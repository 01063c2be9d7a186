#pragma once

#include "passes/rewriter.h"

// Keeps large weights that several layers use in one form, so that they are packed once.

namespace lanewise {

/// Whether several nodes use these weights, and a copy for each would take room.
bool are_shared(const Rewriter& graph, ValueId weights);

/// Gives the layers that have one constant as their weights one value for it too, so that its uses can be counted.
void join_equal_weights(Graph& graph);

/// A bias is packed with its weights, so layers that share those but differ in it add theirs afterwards.
void take_out_unshared_biases(Graph& graph);

}  // namespace lanewise

#pragma once

#include "backends/simd/lowering/chain.h"

namespace lanewise {

/// One elementwise node as a chain whose leaves are its inputs: its function, and the conversions to and from a type
/// that has one. It has no links if the node is left to another kernel.
Chain links_of(const Graph& graph, const Node& node);

}  // namespace lanewise

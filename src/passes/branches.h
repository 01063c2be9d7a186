#pragma once

#include "base/function_ref.h"
#include "ops/builder.h"

namespace lanewise {

/// One way to compute some values, by nodes that are already in the graph.
struct Way {
  std::vector<ValueId> results;
  /// Whether a value belongs to this way, rather than to what it starts from.
  FunctionRef<bool(ValueId)> is_inner;
};

/// Adds an If whose branches are copies of the two ways, and returns its outputs. `finish`, if given, is then applied
/// to the first branch.
std::vector<ValueId> add_if(Builder& graph, ValueId condition, const Way& then_way, const Way& else_way,
                            void (*finish)(Graph&));

}  // namespace lanewise

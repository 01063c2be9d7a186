#pragma once

#include <span>
#include <vector>

#include "base/element_type.h"
#include "graph/operator.h"
#include "kernels/elementwise.h"

namespace lanewise {

/// The vector function for an elementwise operator on one type.
struct ElementwiseRow {
  OpRef op;
  /// Of the operands, apart from a Where's condition.
  ElementType type;
  ElementType result;
  const kernels::ElementwiseFunction* function;
};

/// Gives rows that are linked together. elementwise_table.cpp has them all.
using ElementwiseFamily = std::span<const ElementwiseRow> (*)();

/// Those that this module's profile lists. Defined in src/profiles.
std::vector<ElementwiseFamily> linked_elementwise_families();

/// Null if this module has none.
const kernels::ElementwiseFunction* vector_function_of(OpRef op, ElementType type, ElementType result);

}  // namespace lanewise

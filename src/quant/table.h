#pragma once

#include <cstdint>

#include "base/function_ref.h"
#include "base/tensor.h"

namespace lanewise {

/// Every value of an integer type of 8 or 16 bits, in the order of a `Lookup` table.
Tensor all_stored_values(ElementType type);

/// The `table` of a Lookup that maps each stored value of the type `from` through `function`, and saturates to `to`.
Tensor make_table(ElementType from, ElementType to, FunctionRef<int64_t(int32_t)> function);

}  // namespace lanewise

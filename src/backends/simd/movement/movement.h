#pragma once

#include "backends/simd/stateless_kernel.h"

// Each is a `TaskPlanner`, for elements of any type.

namespace lanewise {

Task plan_transpose(const OpCall& call, int threads);
Task plan_expand(const OpCall& call, int threads);
Task plan_tile(const OpCall& call, int threads);
Task plan_slice(const OpCall& call, int threads);
Task plan_split(const OpCall& call, int threads);
Task plan_concat(const OpCall& call, int threads);
Task plan_pad(const OpCall& call, int threads);
Task plan_trilu(const OpCall& call, int threads);

}  // namespace lanewise

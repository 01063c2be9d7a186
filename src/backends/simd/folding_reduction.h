#pragma once

#include "backends/simd/stateless_kernel.h"

namespace lanewise {

/// A `TaskPlanner` for a reduction along any axes, of any type that has a vector function for its operator.
Task plan_folding_reduction(const OpCall& call, int threads);

}  // namespace lanewise

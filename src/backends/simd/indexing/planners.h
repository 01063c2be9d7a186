#pragma once

#include "backends/simd/stateless_kernel.h"

// The kernels that pick elements by index or by value, as kernel_table.cpp names them. Each is a `TaskPlanner`.

namespace lanewise {

Task plan_gather(const OpCall& call, int threads);
/// GatherElements and GatherND.
Task plan_picks(const OpCall& call, int threads);
/// ScatterElements and ScatterND.
Task plan_scatter(const OpCall& call, int threads);

Task plan_top_k(const OpCall& call, int threads);
/// ArgMax and ArgMin.
Task plan_extreme_search(const OpCall& call, int threads);
Task plan_running_sums(const OpCall& call, int threads);

/// These allocate their outputs.
Task plan_non_zero(const OpCall& call, int threads);
Task plan_unique(const OpCall& call, int threads);
Task plan_suppression(const OpCall& call, int threads);

}  // namespace lanewise

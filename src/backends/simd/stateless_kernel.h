#pragma once

#include "backends/kernel.h"

namespace lanewise {

/// Returns a task without `run` for operands that it leaves to the operator's reference loops.
using TaskPlanner = Task (*)(const OpCall& call, int threads);

/// A kernel that prepares nothing at load.
KernelPtr make_stateless_kernel(TaskPlanner planner);

}  // namespace lanewise

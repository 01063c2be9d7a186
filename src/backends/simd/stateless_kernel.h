#pragma once

#include "backends/kernel.h"

namespace lanewise {

/// Returns a task without `run` for operands that it leaves to the operator's reference loops.
using TaskPlanner = Task (*)(const OpCall& call, int threads);

/// A kernel that prepares nothing at load.
KernelPtr make_stateless_kernel(TaskPlanner planner);

/// For the rare shapes that a kernel only turns out not to cover when it plans.
Task reference_task();

}  // namespace lanewise

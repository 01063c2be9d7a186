#pragma once

#include "backends/simd/kernel_request.h"

namespace lanewise {

/// Returns a task without `run` for operands that it leaves to the operator's reference loops.
using TaskPlanner = Task (*)(const OpCall& call, int threads);

/// A kernel that prepares nothing at load.
KernelPtr make_stateless_kernel(TaskPlanner planner);

/// The same, as a row of the kernel table takes it.
template <TaskPlanner Planner>
KernelPtr stateless(const KernelRequest& /*request*/) {
  return make_stateless_kernel(Planner);
}

/// For the rare shapes that a kernel only turns out not to cover when it plans.
Task reference_task();

}  // namespace lanewise

#include "backends/simd/stateless_kernel.h"

#include "ops/standard/ops.h"

namespace lanewise {
namespace {

class StatelessKernel final : public Kernel {
 public:
  explicit StatelessKernel(TaskPlanner planner) : planner_(planner) {}

  Task plan(const OpCall& call, int threads) const override {
    if (call.node.has(kAllocates)) return planner_(call, threads);
    Task task = call.input(0).count() > 0 || call.node.is(ops::Concat) ? planner_(call, threads) : Task{};
    if (task.run) return task;
    return reference_task();
  }

 private:
  TaskPlanner planner_;
};

}  // namespace

KernelPtr make_stateless_kernel(TaskPlanner planner) { return std::make_unique<StatelessKernel>(planner); }

Task reference_task() {
  return {.name = "reference", .run = [](const RunContext& context) { evaluate_reference(context.call); }};
}

}  // namespace lanewise

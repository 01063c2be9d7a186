#include "backends/simd/int8/compilers.h"

namespace lanewise::simd_int8 {
namespace {

class PlanningKernel final : public Kernel {
 public:
  explicit PlanningKernel(std::function<Task(const OpCall&, int)> plan) : plan_(std::move(plan)) {}
  Task plan(const OpCall& call, int threads) const override { return plan_(call, threads); }

 private:
  std::function<Task(const OpCall&, int)> plan_;
};

}  // namespace

KernelPtr kernel_of(std::function<Task(const OpCall&, int)> plan) {
  return std::make_unique<PlanningKernel>(std::move(plan));
}

}  // namespace lanewise::simd_int8

#include "base/interrupt.h"

#include <algorithm>
#include <utility>

namespace lanewise {
namespace {

/// Around a millisecond of a reference kernel.
constexpr int64_t kStepsBetweenChecks = int64_t{1} << 17;
/// Keeps the sum from overflowing.
constexpr int64_t kMostSteps = int64_t{1} << 61;

constinit thread_local InterruptWatch* current_watch = nullptr;

}  // namespace

InterruptWatch::InterruptWatch(Check check)
    : check_(check), outer_(std::exchange(current_watch, this)), next_check_(kStepsBetweenChecks) {}

InterruptWatch::~InterruptWatch() { current_watch = outer_; }

void check_interrupt() {
  if (current_watch) current_watch->check_(current_watch->steps_);
}

void add_steps(int64_t steps) noexcept {
  InterruptWatch* watch = current_watch;
  if (watch) watch->steps_ = std::min(watch->steps_ + std::clamp<int64_t>(steps, 1, kMostSteps), kMostSteps);
}

void count_steps(int64_t steps) {
  add_steps(steps);
  InterruptWatch* watch = current_watch;
  if (!watch || watch->steps_ < watch->next_check_) return;
  watch->next_check_ = watch->steps_ + kStepsBetweenChecks;
  watch->check_(watch->steps_);
}

}  // namespace lanewise

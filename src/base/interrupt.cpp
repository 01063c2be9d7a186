#include "base/interrupt.h"

#include <utility>

namespace lanewise {
namespace {

constinit thread_local InterruptWatch* current_watch = nullptr;

}  // namespace

InterruptWatch::InterruptWatch(Check check)
    : check_(check),
      outer_(std::exchange(current_watch, this)),
      outer_steps_until_check_(std::exchange(steps_until_check_, kStepsBetweenChecks)) {}

InterruptWatch::~InterruptWatch() {
  current_watch = outer_;
  steps_until_check_ = outer_steps_until_check_;
}

void check_interrupt() {
  constexpr int64_t kBetween = InterruptWatch::kStepsBetweenChecks;
  const int64_t steps = kBetween - std::exchange(InterruptWatch::steps_until_check_, kBetween);
  InterruptWatch* watch = current_watch;
  if (!watch) return;
  watch->steps_at_last_check_ = std::min(watch->steps_at_last_check_ + steps, InterruptWatch::kMostSteps);
  watch->check_(watch->steps_at_last_check_);
}

}  // namespace lanewise

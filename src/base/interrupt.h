#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>

#include "base/function_ref.h"

namespace lanewise {

/// While it lives, long work on this thread calls `check` every so often, so that an exception from it cuts the work
/// short. It suspends any outer watch. `check` gets the steps counted since the watch began.
class InterruptWatch {
 public:
  using Check = FunctionRef<void(int64_t steps)>;

  explicit InterruptWatch(Check check);
  ~InterruptWatch();
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;

 private:
  friend void check_interrupt();
  friend void add_steps(int64_t steps) noexcept;
  friend void count_steps(int64_t steps);

  /// Around a millisecond of a reference kernel.
  static constexpr int64_t kStepsBetweenChecks = int64_t{1} << 17;
  /// Keeps the sums from overflowing.
  static constexpr int64_t kMostSteps = int64_t{1} << 61;

  /// Apart from the watch, so that inner loops pay only a subtraction and a branch.
  static inline constinit thread_local int64_t steps_until_check_ = kStepsBetweenChecks;

  Check check_;
  InterruptWatch* outer_;
  int64_t outer_steps_until_check_;
  int64_t steps_at_last_check_ = 0;
};

/// Calls the watch now, if there is one.
void check_interrupt();

/// Counts where nothing may be thrown, and leaves the check to the next `count_steps`.
inline void add_steps(int64_t steps) noexcept {
  InterruptWatch::steps_until_check_ -= std::clamp<int64_t>(steps, 1, InterruptWatch::kMostSteps);
}

/// Notes about this much work, in elements touched or multiply-adds, and calls the watch once enough has gathered.
/// Every loop whose length a model can make far greater than its tensors' sizes calls this.
inline void count_steps(int64_t steps) {
  add_steps(steps);
  if (InterruptWatch::steps_until_check_ <= 0) [[unlikely]] {
    check_interrupt();
  }
}
template <std::unsigned_integral Count>
void count_steps(Count steps) {
  count_steps(static_cast<int64_t>(steps));
}

}  // namespace lanewise

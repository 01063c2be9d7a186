#pragma once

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

  Check check_;
  InterruptWatch* outer_;
  int64_t steps_ = 0;
  int64_t next_check_;
};

/// Calls the watch now, if there is one.
void check_interrupt();

/// Notes about this much work, in elements touched or multiply-adds, and calls the watch once enough has gathered.
/// Every loop whose length a model can make far greater than its tensors' sizes calls this.
void count_steps(int64_t steps);
template <std::unsigned_integral Count>
void count_steps(Count steps) {
  count_steps(static_cast<int64_t>(steps));
}

/// The same where nothing may be thrown: it leaves the check to the next `count_steps`.
void add_steps(int64_t steps) noexcept;

}  // namespace lanewise

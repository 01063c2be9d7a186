#pragma once

#include <utility>

namespace lanewise {

/// Tells the profile when a tuned kernel has left its work to a reference one, which it may decide only in the run.
class ReferenceUse {
 public:
  static void note() { is_noted_ = true; }
  /// Whether this thread has run a reference kernel since the last call.
  static bool take() { return std::exchange(is_noted_, false); }

 private:
  static inline constinit thread_local bool is_noted_ = false;
};

}  // namespace lanewise

#pragma once

namespace lanewise {

/// Lets long work on a page's main thread make way for the page. While it lives, `pause_point` calls `pause`, which
/// may suspend the whole call so that other calls run before it returns. A null `pause` forbids that.
class PauseScope {
 public:
  explicit PauseScope(void (*pause)());
  ~PauseScope();
  PauseScope(const PauseScope&) = delete;
  PauseScope& operator=(const PauseScope&) = delete;

 private:
  void (*outer_)();
};

/// For where no state that other calls use is half changed. May throw.
void pause_point();

}  // namespace lanewise

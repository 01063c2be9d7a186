#include "platform/pausing.h"

#include <utility>

namespace lanewise {
namespace {

constinit thread_local void (*current_pause)() = nullptr;

}  // namespace

PauseScope::PauseScope(void (*pause)()) : outer_(std::exchange(current_pause, pause)) {}

PauseScope::~PauseScope() { current_pause = outer_; }

void pause_point() {
  if (current_pause) current_pause();
}

}  // namespace lanewise

#include "platform/thread_payoff.h"

#include <doctest/doctest.h>

namespace lanewise {
namespace {

using std::chrono::microseconds;
using std::chrono::seconds;

/// A job of eight tiles, which takes one thread 800 microseconds.
struct Outcome {
  int worked;
  int waited;
  size_t tiles_of_caller;
};

constexpr Outcome kSideBySide{400, 10, 4};
constexpr Outcome kCallerAlone{820, 0, 8};
constexpr Outcome kWorkerAlone{1200, 0, 0};
constexpr Outcome kWorkerLosesItsCore{400, 3000, 4};

class Machine {
 public:
  /// The share of the next ten seconds that the threads are in use.
  double share_with(Outcome outcome) {
    microseconds threaded{};
    for (const auto end = now_ + seconds(10); now_ < end;) {
      if (payoff_.is_resting(now_)) {
        now_ += microseconds(800);
        continue;
      }
      const microseconds time(outcome.worked + outcome.waited);
      const size_t most = outcome.tiles_of_caller == 4 ? 4 : 8;
      payoff_.record({now_, now_ + microseconds(outcome.worked), now_ + time, 8, outcome.tiles_of_caller, most});
      now_ += time;
      threaded += time;
    }
    return static_cast<double>(threaded.count()) / 1e7;
  }

 private:
  ThreadPayoff payoff_;
  ThreadPayoff::Clock::time_point now_;
};

TEST_CASE("threads rest while they take turns on the cores, and come back when the cores are free") {
  Machine machine;
  CHECK(machine.share_with(kSideBySide) >= 1);
  for (const Outcome& busy : {kCallerAlone, kWorkerAlone, kWorkerLosesItsCore}) {
    CHECK(machine.share_with(busy) < 0.04);
    CHECK(machine.share_with(kSideBySide) > 0.89);
  }
}

}  // namespace
}  // namespace lanewise

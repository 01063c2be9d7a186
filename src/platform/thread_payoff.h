#pragma once

#include <chrono>
#include <cstddef>

namespace lanewise {

/// Judges from the pool's own jobs whether its threads are worth having. Where other work holds the cores, they take
/// turns instead of running side by side, and their spinning and waiting makes a run slower than on one thread. No
/// engine says how busy the cores are, but it shows: one thread does nearly all of a job, or the caller waits for a
/// worker that has lost its core. The threads then rest, for twice as long each time that they fail again.
class ThreadPayoff {
 public:
  using Clock = std::chrono::steady_clock;

  struct Job {
    Clock::time_point opened;
    /// When the caller found no more tiles, and when the last worker had left.
    Clock::time_point drained;
    Clock::time_point closed;
    size_t tiles = 0;
    size_t tiles_of_caller = 0;
    /// Of the thread that took the most.
    size_t most_tiles = 0;
  };

  void record(const Job& job);
  bool is_resting(Clock::time_point now) const { return now < rest_end_; }

 private:
  using Milliseconds = std::chrono::duration<double, std::milli>;

  /// Of the jobs since the last verdict: their time, and an estimate of it on one thread.
  Milliseconds together_{};
  Milliseconds alone_{};
  std::chrono::milliseconds last_rest_{};
  Clock::time_point rest_end_{};
};

/// That of the one pool. Only a job's caller may use it.
ThreadPayoff& thread_payoff();

}  // namespace lanewise

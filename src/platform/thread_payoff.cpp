#include "platform/thread_payoff.h"

#include <algorithm>

namespace lanewise {
namespace {

/// Several of an operating system's time slices, so that one lost core does not decide.
constexpr std::chrono::milliseconds kTrial{15};
/// The estimate leaves out what the workers' spinning costs others, so a smaller gain is in truth a loss.
constexpr double kLeastGain = 1.25;
constexpr std::chrono::milliseconds kShortestRest{30};
constexpr std::chrono::milliseconds kLongestRest{1000};

}  // namespace

void ThreadPayoff::record(const Job& job) {
  const auto for_all_tiles = [&](Milliseconds time, size_t done) {
    return time * static_cast<double>(job.tiles) / static_cast<double>(std::max<size_t>(done, 1));
  };
  // A thread that lost its core makes either figure too large.
  Milliseconds alone = for_all_tiles(job.closed - job.opened, job.most_tiles);
  if (job.tiles_of_caller > 0) alone = std::min(alone, for_all_tiles(job.drained - job.opened, job.tiles_of_caller));
  alone_ += alone;
  together_ += job.closed - job.opened;
  if (together_ < kTrial) return;
  if (alone_ >= together_ * kLeastGain) {
    last_rest_ /= 2;
  } else {
    last_rest_ = std::clamp(last_rest_ * 2, kShortestRest, kLongestRest);
    rest_end_ = job.closed + last_rest_;
  }
  together_ = alone_ = {};
}

ThreadPayoff& thread_payoff() {
  static constinit ThreadPayoff payoff;
  return payoff;
}

}  // namespace lanewise

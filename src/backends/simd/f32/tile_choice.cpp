#include "backends/simd/f32/tile_choice.h"

#include <algorithm>
#include <chrono>

namespace lanewise {
namespace {

constexpr size_t kRows = 24;
constexpr size_t kDepth = 64;
constexpr size_t kColumns = 32;

/// The V8 of Node 20 and 22 loads all of a step's operands before it uses any, so x86 has room for only this many rows.
constexpr size_t kLowRows = 4;

constexpr double kOperationsBeforeTrials = 1e9;
constexpr double kOperationsBetweenTrials = 2e8;
constexpr int kTrials = 12;

/// What the trials have shown so far, for all sessions.
struct Trials {
  double operations_to_next = kOperationsBeforeTrials;
  int left = kTrials;
  double best_narrow = 0;
  double best_wide = 0;
  double best_low = 0;
};
Trials trials;

/// The rate over at least `seconds`; 0 if the clock stands still, as in a worklet.
double time_work(FunctionRef<void()> work, double operations, double seconds) {
  using Clock = std::chrono::steady_clock;
  constexpr int kBatch = 4;
  constexpr int kMostBatches = 250;
  // Counting starts when the clock has just ticked, since browsers make it coarse.
  Clock::time_point start = Clock::now();
  int first_batch = -1;
  for (int batch = 0; batch < kMostBatches; ++batch) {
    for (int i = 0; i < kBatch; ++i) work();
    const Clock::time_point now = Clock::now();
    const double elapsed = std::chrono::duration<double>(now - start).count();
    if (first_batch < 0 && elapsed > 0) {
      first_batch = batch;
      start = now;
    } else if (elapsed >= seconds) {
      return operations * kBatch * (batch - first_batch) / elapsed;
    }
  }
  return 0;
}

double time_tile(kernels::GemmTile tile, double seconds) {
  alignas(64) float a[kRows * kDepth] = {};
  alignas(64) float packed[kernels::packed_floats(kDepth, kColumns)] = {};
  alignas(64) float out[kRows * kColumns];
  const kernels::GemmCall product{a, kDepth, kRows, kDepth, packed, 0, kColumns, out, kColumns};
  return time_work([&] { kernels::gemm(tile, product); }, 2.0 * kRows * kDepth * kColumns, seconds);
}

}  // namespace

TileChoice::TileChoice(const CpuModel& cpu, std::string_view width) {
  const bool has_spare_registers = cpu.vector_registers >= 32;
  tile_.rows = has_spare_registers ? 5 : cpu.relaxed ? 6 : kLowRows;
  tile_.wide = width == "wide" || (width == "auto" && has_spare_registers);
  // No engine that lacks relaxed SIMD widens vectors.
  is_timed_ = width == "auto" && !has_spare_registers && cpu.relaxed;
}

kernels::GemmTile TileChoice::now() const {
  if (!is_timed_) return tile_;
  if (trials.best_low > 1.3 * std::max(trials.best_narrow, trials.best_wide)) return {kLowRows, false};
  return {tile_.rows, trials.best_wide > 1.15 * std::max(trials.best_narrow, trials.best_low)};
}

kernels::GemmTile TileChoice::after(double operations) const {
  if (!is_timed_ || trials.left == 0) return now();
  trials.operations_to_next -= operations;
  if (trials.operations_to_next > 0) return now();
  trials.operations_to_next = kOperationsBetweenTrials;
  trials.best_narrow = std::max(trials.best_narrow, time_tile({tile_.rows, false}, 2e-4));
  trials.left = trials.best_narrow > 0 ? trials.left - 1 : 0;
  if (trials.left == 0) return now();
  trials.best_wide = std::max(trials.best_wide, time_tile({tile_.rows, true}, 2e-4));
  trials.best_low = std::max(trials.best_low, time_tile({kLowRows, false}, 2e-4));
  return now();
}

double measure_tile(kernels::GemmTile tile) {
  double best = 0;
  for (int round = 0; round < 40; ++round) best = std::max(best, time_tile(tile, 4e-4));
  return best;
}

double measure_work(FunctionRef<void()> work, double operations) {
  double best = 0;
  for (int round = 0; round < 40; ++round) best = std::max(best, time_work(work, operations, 4e-4));
  return best;
}

}  // namespace lanewise

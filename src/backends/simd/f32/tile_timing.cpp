#include "backends/simd/f32/tile_timing.h"

#include <algorithm>
#include <chrono>

#include "base/buffer.h"

namespace lanewise {
namespace {

constexpr size_t kRows = 30;
constexpr size_t kDepth = 96;
constexpr size_t kColumns = 32;

/// The rate of one round of at least `seconds`; 0 if the clock stands still.
double time_round(kernels::ProductTile tile, float* memory, double seconds) {
  using Clock = std::chrono::steady_clock;
  float* packed = memory + kRows * kDepth;
  const kernels::Product product{.a = memory, .a_stride = kDepth, .rows = kRows, .depth = kDepth, .packed = packed,
                                 .last_column = kColumns, .out = packed + kernels::packed_floats(kDepth, kColumns),
                                 .out_stride = kColumns};
  constexpr int kMostCalls = 2000;
  const Clock::time_point start = Clock::now();
  for (int calls = 4; calls <= kMostCalls; calls += 4) {
    for (int i = 0; i < 4; ++i) kernels::multiply(tile, product);
    const double elapsed = std::chrono::duration<double>(Clock::now() - start).count();
    if (elapsed >= seconds) return 2.0 * kRows * kDepth * kColumns * calls / elapsed;
  }
  return 0;
}

Buffer operands() {
  return Buffer::zeroed((kRows * (kDepth + kColumns) + kernels::packed_floats(kDepth, kColumns)) * sizeof(float));
}

}  // namespace

double measure_tile(kernels::ProductTile tile) {
  const Buffer memory = operands();
  double best = 0;
  for (int round = 0; round < 20; ++round) best = std::max(best, time_round(tile, memory.as<float>(), 1e-3));
  return best;
}

bool wide_tile_is_faster(kernels::ProductTile narrow) {
  static const bool is_faster = [narrow] {
    const Buffer memory = operands();
    double best_narrow = 0;
    double best_wide = 0;
    for (int round = 0; round < 10; ++round) {
      best_narrow = std::max(best_narrow, time_round(narrow, memory.as<float>(), 3e-4));
      best_wide = std::max(best_wide, time_round(kernels::ProductTile::k5x16, memory.as<float>(), 3e-4));
    }
    return best_wide > 1.15 * best_narrow;
  }();
  return is_faster;
}

}  // namespace lanewise

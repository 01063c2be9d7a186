#include "backends/simd/parallel.h"

#include <algorithm>

#include "base/checked.h"

namespace lanewise {
namespace {

/// The least work, in vector instructions, that is worth a thread's while: about three microseconds.
constexpr double kMinThreadCost = 20'000;
/// Enough chunks that a thread which starts late or is interrupted holds nobody up for long.
constexpr double kChunksPerThread = 8;
/// V8 optimises a function only between calls, so even one thread takes its work in pieces.
constexpr double kMaxChunkCost = 4'000'000;

}  // namespace

WorkSplit WorkSplit::of(size_t count, double item_cost, int threads, size_t multiple) {
  const double cost = static_cast<double>(count) * item_cost;
  const double most_threads = std::min(cost / kMinThreadCost, static_cast<double>(ceil_div(count, multiple)));
  WorkSplit split{.count = count, .threads = static_cast<int>(std::clamp<double>(most_threads, 1, threads))};
  double chunks = std::max(1.0, cost / kMaxChunkCost);
  if (split.threads > 1) {
    const double per_thread = std::clamp(cost / split.threads / kMinThreadCost, 1.0, kChunksPerThread);
    chunks = std::max(chunks, static_cast<double>(split.threads * static_cast<int>(per_thread)));
  }
  const auto whole_chunks = static_cast<size_t>(std::min(chunks, static_cast<double>(std::max<size_t>(count, 1))));
  split.chunk = round_up(std::max<size_t>(ceil_div(count, whole_chunks), 1), multiple);
  return split;
}

void WorkSplit::run(int available, FunctionRef<void(size_t, size_t, const ThreadInfo&)> work) const {
  if (count <= chunk) {
    if (count > 0) work(0, count, ThreadInfo{.cpu = &cpu_info()});
    return;
  }
  // On one thread too: it is between the pool's tiles that a timeout or an abort is noticed.
  parallel_for(std::min(available, threads), ceil_div(count, chunk), [&](size_t tile, const ThreadInfo& thread) {
    work(tile * chunk, std::min((tile + 1) * chunk, count), thread);
  });
}

}  // namespace lanewise

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/function_ref.h"
#include "platform/cpu_info.h"

namespace lanewise {

/// Tells a kernel which thread it is on, so that it can pick its own share of the scratch memory.
struct ThreadInfo {
  /// In [0, count); 0 is the caller.
  int index = 0;
  int count = 1;
  /// The pool reads its cores, to tell whether a thread may spin while it waits.
  const CpuInfo* cpu = nullptr;
};

/// Runs `work` once for each tile in [0, tiles) on at most `threads` threads of the one persistent pool, and
/// returns when all are done. The caller takes part, and threads claim tiles as they come free, so a tile's result
/// must not depend on which thread runs it. An exception from any tile is rethrown here. The caller's
/// `InterruptWatch` is checked before each of its tiles.
void parallel_for(int threads, size_t tiles, FunctionRef<void(size_t tile, const ThreadInfo&)> work);

/// Starts workers until the pool has `threads` threads with the caller. They come up in the background. In wasm it
/// is JavaScript that starts them, and this does nothing.
void start_threads(int threads);

/// The threads that are ready to take tiles now, with the caller: 1 in a build without threads.
int ready_threads();

/// The most threads that the pool can have, with the caller.
inline constexpr int kMaxThreads = 64;

/// The life of the worker with this index, in [1, kMaxThreads). Never returns.
void serve_pool(int index);

/// A worker that trapped in a tile says so, and the caller traps too instead of waiting for ever.
void abandon_pool();

/// Lets another thread cut a long operator short: while `cancelled` equals a non-zero `running`, a run ends with a
/// TIMEOUT error.
struct Cancellation {
  std::atomic<uint32_t> running;
  std::atomic<uint32_t> cancelled;
};
Cancellation& cancellation();

}  // namespace lanewise

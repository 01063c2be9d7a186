#pragma once

#include <atomic>
#include <cstdint>

/// What the platform layer needs from its surroundings: the operating system natively, JavaScript in wasm.
namespace lanewise::host {

int core_count();

/// Has a new thread call `serve_pool(index)`. Returns false where the pool cannot start threads by itself: in wasm,
/// JavaScript starts them.
bool start_worker(int index);

/// Whether this thread may call `wait`. A page's main thread may not.
bool may_wait();
/// Sleeps while `word` holds `value`, for at most `milliseconds` unless that is negative. May return early.
void wait(std::atomic<uint32_t>& word, uint32_t value, int milliseconds);
void wake(std::atomic<uint32_t>& word);

/// Ends the program, or in wasm the instance, because a worker has died in a tile.
[[noreturn]] void stop_for_lost_worker();

#ifdef __wasm__
/// Wasm can discover neither of the first two, so JavaScript says, before anything else runs. `on_lost_worker` is the
/// last thing that runs in `stop_for_lost_worker`.
void describe(int cores, bool caller_may_wait, void (*on_lost_worker)());

/// A LIMIT_EXCEEDED error unless half of the main stack is free, which is more than any one call needs. An overflow
/// would not trap, but overwrite the static data.
void check_stack();

/// The memory that a worker needs before it can run any code: its thread-local storage and its stack. Never freed.
struct WorkerMemory {
  void* thread_storage;
  void* stack_top;
};
WorkerMemory allocate_worker_memory();
#endif

}  // namespace lanewise::host

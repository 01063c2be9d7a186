#include "platform/host.h"

#include "platform/thread_pool.h"

#ifdef __wasm__
#include <emscripten/emscripten.h>

#include <cstdlib>

#include "base/checked.h"
#include "base/error.h"
#else
#include <thread>
#endif

namespace lanewise::host {

#ifdef __wasm__

namespace {

constexpr size_t kWorkerStackBytes = size_t{512} << 10;
constexpr size_t kStackAlignment = 64;

int described_cores = 1;
bool described_may_wait = false;

}  // namespace

void describe(int cores, bool caller_may_wait) {
  described_cores = cores;
  described_may_wait = caller_may_wait;
}

int core_count() { return described_cores; }
bool start_worker(int /*index*/) { return false; }
bool may_wait() { return described_may_wait; }

void wait(std::atomic<uint32_t>& word, uint32_t value, int milliseconds) {
  __builtin_wasm_memory_atomic_wait32(reinterpret_cast<int*>(&word), static_cast<int>(value),
                                      int64_t{milliseconds} * 1'000'000);
}

void wake(std::atomic<uint32_t>& word) { __builtin_wasm_memory_atomic_notify(reinterpret_cast<int*>(&word), 1); }

WorkerMemory allocate_worker_memory() {
  const size_t storage_bytes = round_up<size_t>(__builtin_wasm_tls_size(), kStackAlignment);
  auto* memory = static_cast<std::byte*>(std::aligned_alloc(kStackAlignment, kWorkerStackBytes + storage_bytes));
  if (!memory) fail(ErrorCode::kOutOfMemory, "there is no room for a thread's stack. Dispose of other sessions.");
  return {.thread_storage = memory + kWorkerStackBytes, .stack_top = memory + kWorkerStackBytes};
}

// The linker writes this function.
extern "C" void __wasm_init_tls(void* memory);  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)

// Without -pthread, nothing relocates the main thread's addresses of thread-local variables in other objects. A typed
// `catch` reads one of those, and would never match.
[[gnu::constructor(101)]] static void relocate_thread_storage() { __wasm_init_tls(__builtin_wasm_tls_base()); }

// The two entry points of js/worker/pool-thread.ts, which sets the stack pointer first.
extern "C" EMSCRIPTEN_KEEPALIVE void lanewise_serve_pool(int index, void* thread_storage) {
  __wasm_init_tls(thread_storage);
  serve_pool(index);
}

extern "C" EMSCRIPTEN_KEEPALIVE void lanewise_abandon_pool() { abandon_pool(); }

#else

int core_count() { return static_cast<int>(std::thread::hardware_concurrency()); }

bool start_worker(int index) {
  std::thread(serve_pool, index).detach();
  return true;
}

bool may_wait() { return true; }

void wait(std::atomic<uint32_t>& word, uint32_t value, int /*milliseconds*/) { word.wait(value); }

void wake(std::atomic<uint32_t>& word) { word.notify_one(); }

#endif

}  // namespace lanewise::host

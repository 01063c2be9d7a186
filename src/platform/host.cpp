#include "platform/host.h"

#include <cstdlib>

#include "platform/thread_pool.h"

#ifdef __wasm__
#include <emscripten/emscripten.h>

#include "base/checked.h"
#include "base/error.h"
#else
#include <chrono>
#include <thread>
#endif

namespace lanewise::host {

#ifdef __wasm__

namespace {

constexpr size_t kWorkerStackBytes = size_t{512} << 10;
constexpr size_t kStackAlignment = 64;

int described_cores = 1;
bool described_may_wait = false;
void (*report_lost_worker)() = nullptr;

}  // namespace

void describe(int cores, bool caller_may_wait, void (*on_lost_worker)()) {
  described_cores = cores;
  described_may_wait = caller_may_wait;
  report_lost_worker = on_lost_worker;
}

// The linker places these.
extern "C" char __stack_low, __stack_high;  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)

void check_stack() {
  const auto low = reinterpret_cast<uintptr_t>(&__stack_low);
  const auto high = reinterpret_cast<uintptr_t>(&__stack_high);
  if (reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) < low + (high - low) / 2) {
    fail(ErrorCode::kLimitExceeded, "calls into WebAssembly are nested too deeply for its stack.");
  }
}

void stop_for_lost_worker() {
  if (report_lost_worker) report_lost_worker();
  __builtin_trap();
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

void stop_for_lost_worker() { std::abort(); }

bool may_wait() { return true; }

void wait(std::atomic<uint32_t>& word, uint32_t value, int milliseconds) {
  // The standard wait cannot time out.
  if (milliseconds < 0) {
    word.wait(value);
  } else {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

void wake(std::atomic<uint32_t>& word) { word.notify_one(); }

#endif

}  // namespace lanewise::host

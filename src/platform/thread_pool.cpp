#include "platform/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <exception>
#include <utility>

#include "base/error.h"
#include "base/interrupt.h"
#include "platform/host.h"
#include "platform/thread_payoff.h"

namespace lanewise {
namespace {

using Work = FunctionRef<void(size_t, const ThreadInfo&)>;
using Clock = std::chrono::steady_clock;

/// Two cache lines, because CPUs fetch them in pairs.
constexpr size_t kUnshared = 128;
/// A few tenths of a millisecond: enough to bridge the operators that run inline between two parallel ones.
constexpr uint32_t kSpinsBeforeSleep = 1U << 20;
/// A killed worker leaves no sign, so one counts as dead that holds a tile and gives no pulse for this long, plus this
/// many times as long as the job's other tiles took.
constexpr std::chrono::seconds kPatience{5};
constexpr int kPatienceInTiles = 100;
/// A job that fails may do so before the caller has learnt how long its tiles take.
constexpr std::chrono::seconds kPatienceAfterFailure{100};
/// The most that one round of waiting counts for: the whole process may have been suspended.
constexpr std::chrono::milliseconds kLongestRound{20};
constexpr int kStalledWaitMilliseconds = 1;
/// Set in `Pool::attendance` while workers may join the job. The bits below count those who have.
constexpr uint32_t kOpen = 1U << 30;

/// Each thread starts on its own run of tiles, so that from layer to layer it meets the data that its cache holds.
struct alignas(kUnshared) Share {
  std::atomic<size_t> next;
  size_t end;
  /// The tiles that its thread has done, from whichever share.
  size_t done;
};

struct alignas(kUnshared) Doorbell {
  std::atomic<uint32_t> rings;
  std::atomic<bool> asleep;
  std::atomic<bool> enlisted;
};

/// The caller never waits for a worker to arrive, only for those that have joined to leave: one that is asleep, slow
/// to start or gone costs nothing, and the others take its share.
struct Pool {
  const Work* work;
  int threads;
  std::atomic<bool> failed;
  std::atomic<bool> abandoned;
  std::exception_ptr* error;
  alignas(kUnshared) std::atomic<uint32_t> attendance;
  std::atomic<bool> caller_asleep;
  /// Raised by the workers within their long tiles.
  alignas(kUnshared) std::atomic<uint32_t> pulses;
  alignas(kUnshared) std::atomic<bool> busy;
  std::atomic<int> started_workers;
  std::atomic<int> ready_workers;
  alignas(kUnshared) Cancellation cancellation;
  Share shares[kMaxThreads];
  Doorbell doorbells[kMaxThreads];
};

constinit Pool pool{};

/// Keeps the first exception, and has all threads stop.
void fail_job() {
  if (!pool.failed.exchange(true)) *pool.error = std::current_exception();
}

ThreadInfo thread_of_job(int index) { return {index, pool.threads, &cpu_info()}; }

/// With more threads than cores, one that spins keeps a core from one that has work.
bool may_spin(const ThreadInfo& thread) { return thread.count <= thread.cpu->cores; }

void take_tiles(const ThreadInfo& thread) {
  const int index = thread.index;
  size_t done = 0;
  try {
    for (int turn = 0; turn < thread.count; ++turn) {
      Share& share = pool.shares[(index + turn) % thread.count];
      while (!pool.failed.load(std::memory_order_relaxed) && share.next.load(std::memory_order_relaxed) < share.end) {
        const size_t tile = share.next.fetch_add(1, std::memory_order_relaxed);
        if (tile >= share.end) break;
        if (index == 0) check_interrupt();
        (*pool.work)(tile, thread);
        ++done;
      }
    }
  } catch (...) {
    fail_job();
  }
  pool.shares[index].done += done;
}

void open_job(int threads, size_t tiles, const Work& work, std::exception_ptr& error) {
  pool.work = &work;
  pool.threads = threads;
  pool.error = &error;
  pool.failed.store(false, std::memory_order_relaxed);
  size_t first = 0;
  for (int index = 0; index < threads; ++index) {
    pool.shares[index].next.store(first, std::memory_order_relaxed);
    first += (tiles - first) / static_cast<size_t>(threads - index);
    pool.shares[index].end = first;
    pool.shares[index].done = 0;
  }
  pool.attendance.store(kOpen);
  for (int index = 1; index < threads; ++index) {
    Doorbell& doorbell = pool.doorbells[index];
    doorbell.rings.fetch_add(1);
    if (doorbell.asleep.load()) host::wake(doorbell.rings);
  }
}

/// Whether `word` moved from `value` within a brief spin.
bool spin_for_change(const std::atomic<uint32_t>& word, uint32_t value) {
  for (uint32_t spin = 0; spin < kSpinsBeforeSleep; ++spin) {
    if (word.load(std::memory_order_relaxed) != value) return true;
  }
  return false;
}

/// A worker that does not leave may still write to memory that the caller would free, so there is no safe way to go on
/// without it.
void await_straggler(uint32_t present, Clock::duration tile_time) {
  const Clock::duration patience =
      (pool.failed.load() ? kPatienceAfterFailure : kPatience) + kPatienceInTiles * tile_time;
  Clock::duration silence{};
  Clock::time_point last = Clock::now();
  while (pool.attendance.load() == present) {
    if (pool.abandoned.load()) __builtin_trap();
    if (pool.pulses.exchange(0) != 0) silence = {};
    if (silence > patience) host::stop_for_lost_worker();
    try {
      if (!pool.failed.load()) check_interrupt();
    } catch (...) {
      fail_job();
    }
    if (host::may_wait()) {
      pool.caller_asleep.store(true);
      host::wait(pool.attendance, present, kStalledWaitMilliseconds);
      pool.caller_asleep.store(false);
    }
    const Clock::time_point now = Clock::now();
    silence += std::min<Clock::duration>(now - std::exchange(last, now), kLongestRound);
  }
}

void close_job(const ThreadInfo& caller, Clock::time_point opened, size_t tiles) {
  for (uint32_t present = pool.attendance.fetch_and(~kOpen) & ~kOpen; present != 0; present = pool.attendance.load()) {
    if (may_spin(caller) && spin_for_change(pool.attendance, present)) continue;
    await_straggler(present, (Clock::now() - opened) * pool.threads / static_cast<int64_t>(tiles));
  }
}

/// Returns whether to spin for the next job.
bool attend_job(int index) {
  uint32_t attendance = pool.attendance.load();
  do {
    if (!(attendance & kOpen)) return index < cpu_info().cores;
  } while (!pool.attendance.compare_exchange_weak(attendance, attendance + 1));
  const ThreadInfo thread = thread_of_job(index);
  if (index < thread.count) take_tiles(thread);
  pool.attendance.fetch_sub(1);
  if (pool.caller_asleep.load()) host::wake(pool.attendance);
  return may_spin(thread);
}

}  // namespace

void parallel_for(int threads, size_t tiles, Work work) {
  const CpuInfo& cpu = cpu_info();
  threads = static_cast<int>(std::min<size_t>(std::clamp(threads, 1, ready_threads()), tiles));
  // A tile that calls this again finds the pool busy, and does the inner work itself.
  if (threads <= 1 || pool.busy.exchange(true)) {
    for (size_t tile = 0; tile < tiles; ++tile) {
      check_interrupt();
      work(tile, ThreadInfo{0, 1, &cpu});
    }
    return;
  }
  std::exception_ptr error;
  // Read first, because a worker that is woken may take this thread's core.
  ThreadPayoff::Job job{.opened = Clock::now(), .tiles = tiles};
  open_job(threads, tiles, work, error);
  const ThreadInfo caller = thread_of_job(0);
  take_tiles(caller);
  job.drained = Clock::now();
  close_job(caller, job.opened, tiles);
  job.closed = Clock::now();
  job.tiles_of_caller = pool.shares[0].done;
  for (int index = 0; index < threads; ++index) job.most_tiles = std::max(job.most_tiles, pool.shares[index].done);
  if (!error) thread_payoff().record(job);
  pool.busy.store(false);
  if (error) std::rethrow_exception(error);
}

void start_threads(int threads) {
  while (pool.started_workers.load() + 1 < std::min(threads, kMaxThreads)) {
    if (!host::start_worker(pool.started_workers.load() + 1)) return;
    pool.started_workers.fetch_add(1);
  }
}

int ready_threads() { return 1 + pool.ready_workers.load(std::memory_order_relaxed); }

void serve_pool(int index) {
  Doorbell& doorbell = pool.doorbells[index];
  uint32_t answered = doorbell.rings.load();
  // A worker may take the place of one that has died.
  if (!doorbell.enlisted.exchange(true)) pool.ready_workers.fetch_add(1);
  const auto within_tile = [](int64_t /*steps*/) {
    pool.pulses.fetch_add(1, std::memory_order_relaxed);
    if (pool.failed.load(std::memory_order_relaxed)) fail(ErrorCode::kTimeout, "the job was stopped.");
  };
  const InterruptWatch watch(within_tile);
  for (bool expect_more = false;;) {
    if (!expect_more || !spin_for_change(doorbell.rings, answered)) {
      doorbell.asleep.store(true);
      while (doorbell.rings.load() == answered) host::wait(doorbell.rings, answered, -1);
      doorbell.asleep.store(false);
    }
    answered = doorbell.rings.load();
    expect_more = attend_job(index);
  }
}

void abandon_pool() { pool.abandoned.store(true); }

Cancellation& cancellation() { return pool.cancellation; }

}  // namespace lanewise

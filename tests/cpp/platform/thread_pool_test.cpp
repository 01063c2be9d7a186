// In wasm it is JavaScript that starts workers, so there these run on one thread. Natively they run on four.
#include "platform/thread_pool.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/interrupt.h"

namespace lanewise {
namespace {

int start_pool() {
#ifndef __wasm__
  start_threads(4);
  while (ready_threads() < 4) std::this_thread::yield();
#endif
  return std::min(ready_threads(), 4);
}

bool runs_each_tile_once(int threads, size_t tiles) {
  std::vector<int> visits(tiles);
  parallel_for(threads, tiles, [&](size_t tile, const ThreadInfo& thread) {
    visits[tile] += thread.index < thread.count && thread.count <= threads && thread.cpu == &cpu_info() ? 1 : 100;
  });
  return std::all_of(visits.begin(), visits.end(), [](int count) { return count == 1; });
}

TEST_CASE("the pool runs each tile once, job after job") {
  start_pool();
  int failures = 0;
  for (int job = 0; job < 1000; ++job) failures += runs_each_tile_once(1 + job % 5, job % 37) ? 0 : 1;
  CHECK(failures == 0);
}

TEST_CASE("every thread of the pool takes part, under its own index") {
  const int threads = start_pool();
  std::atomic<int> arrived = 0;
  std::vector<int> tiles_by_thread(threads);
  parallel_for(threads, threads, [&](size_t /*tile*/, const ThreadInfo& thread) {
    ++tiles_by_thread[thread.index];
    for (++arrived; arrived < threads;) std::this_thread::yield();
  });
  CHECK(tiles_by_thread == std::vector<int>(threads, 1));
}

TEST_CASE("an error on the last thread reaches the caller, and the pool survives it") {
  const int threads = start_pool();
  std::atomic<bool> has_failed = false;
  const auto work = [&](size_t /*tile*/, const ThreadInfo& thread) {
    if (thread.index == threads - 1) {
      has_failed = true;
      fail(ErrorCode::kInvalidValue, "a bad tile");
    }
    while (!has_failed) std::this_thread::yield();
  };
  CHECK_THROWS_WITH_AS(parallel_for(threads, 100, work), "a bad tile", Error);
  CHECK(runs_each_tile_once(threads, 100));
}

TEST_CASE("a tile may itself call parallel_for") {
  const int threads = start_pool();
  std::atomic<int> successes = 0;
  parallel_for(threads, 8, [&](size_t, const ThreadInfo&) { successes += runs_each_tile_once(threads, 8) ? 1 : 0; });
  CHECK(successes == 8);
}

TEST_CASE("a watch stops a job between tiles") {
  start_pool();
  size_t last = 0;
  const auto check = [&](int64_t /*steps*/) {
    if (last == 3) fail(ErrorCode::kTimeout, "stopped");
  };
  const InterruptWatch watch(check);
  CHECK_THROWS_AS(parallel_for(1, 100, [&](size_t tile, const ThreadInfo& /*thread*/) { last = tile; }), Error);
  CHECK(last == 3);
  last = 0;
  CHECK(runs_each_tile_once(4, 100));
}

TEST_CASE("the caller's watch stops an endless tile on another thread") {
  const int threads = start_pool();
  std::atomic<bool> has_begun = false;
  const auto check = [&](int64_t /*steps*/) {
    if (has_begun) fail(ErrorCode::kTimeout, "stopped");
  };
  const auto work = [&](size_t /*tile*/, const ThreadInfo& thread) {
    if (thread.index == threads - 1) {
      for (has_begun = true;;) count_steps(1000);
    }
    while (!has_begun) std::this_thread::yield();
  };
  const InterruptWatch watch(check);
  CHECK_THROWS_WITH_AS(parallel_for(threads, threads, work), "stopped", Error);
}

}  // namespace
}  // namespace lanewise

#pragma once

#include <cstddef>

#include "base/function_ref.h"
#include "platform/thread_pool.h"

namespace lanewise {

/// How a task shares out `count` items of equal cost. Made while planning.
struct WorkSplit {
  size_t count = 0;
  /// Items that a thread claims at a time.
  size_t chunk = 1;
  /// 1 when the work is too small to pay for waking another thread. Scratch is needed for this many.
  int threads = 1;

  /// `item_cost` is roughly the vector instructions of one item. Chunks are multiples of `multiple` items.
  static WorkSplit of(size_t count, double item_cost, int threads, size_t multiple = 1);

  /// Calls `work` on ranges that cover [0, count). `available` is the run's thread count.
  void run(int available, FunctionRef<void(size_t begin, size_t end, const ThreadInfo&)> work) const;
};

}  // namespace lanewise

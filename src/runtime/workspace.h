#pragma once

#include <memory>
#include <vector>

#include "platform/mem_info.h"
#include "runtime/plan.h"

namespace lanewise {

/// A session's plans, and the memory that they work in. It keeps only small blocks: a large arena goes back to the heap
/// as each segment ends, where the next segment, run or session finds it. In wasm that costs no page faults.
class Workspace {
 public:
  Workspace(size_t segment_count, int threads, MemoryPolicy policy);
  /// For inputs that grow with each run, and so never fit an old plan: has each segment revise its latest instead.
  void revise_plans() { revises_plans_ = true; }

  void begin_run();
  /// The plan for the inputs in `program.values`, with every tensor given its memory.
  Plan& open(const Segment& segment, const Program& program);
  /// Hands the open plan's outputs to `program.values`.
  void close(const Segment& segment, Program& program);
  /// Gives back all that an unfinished run has taken, its new plans too.
  void abandon_run();
  /// Gives back everything, between runs.
  void clear();

  std::byte* scratch() const { return scratch_.as<std::byte>(); }
  /// The largest of the latest run.
  ArenaSize arena_size() const { return largest_arena_; }
  int64_t scratch_bytes() const { return largest_scratch_; }

 private:
  struct CachedPlan {
    std::unique_ptr<Plan> plan;
    /// The numbers of the runs that made it and last used it.
    int64_t made_in = 0;
    int64_t used_in = 0;
    /// Whether it holds so much, in tables and shape arithmetic, that it must not stay unused for long.
    bool is_heavy = false;
  };
  struct SegmentCache {
    /// The most recently used comes first.
    std::vector<CachedPlan> plans;
    /// The last run's small owned blocks, to be used again if nobody else holds them.
    std::vector<Buffer> spares;
  };
  Plan& find_plan(const Segment& segment, const Program& program);
  void bind_arena(Plan& plan);
  void release_open_plan();

  std::vector<SegmentCache> caches_;
  int threads_;
  MemoryPolicy policy_;
  bool revises_plans_ = false;
  Buffer arena_;
  Buffer scratch_;
  ArenaSize largest_arena_;
  int64_t largest_scratch_ = 0;
  int64_t run_ = 0;
  bool has_heavy_plans_ = false;
  Plan* open_plan_ = nullptr;
  const Segment* open_segment_ = nullptr;
};

}  // namespace lanewise

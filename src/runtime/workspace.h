#pragma once

#include <memory>
#include <vector>

#include "platform/mem_info.h"
#include "runtime/plan.h"

namespace lanewise {

/// What a session keeps between runs to spare them work: plans, and the memory that all plans share. Only one
/// segment runs at a time, so one arena serves them all.
class Workspace {
 public:
  Workspace(size_t segment_count, int threads, MemoryPolicy policy);

  /// The plan for the inputs in `program.values`, with every tensor given its memory.
  Plan& open(const Segment& segment, const Program& program);
  /// Hands the open plan's outputs to `program.values`.
  void close(const Segment& segment, Program& program);
  /// Lets go of the open plan's inputs and outputs, if there is one.
  void abandon();
  /// No plan may be open.
  void forget_plans();

  std::byte* scratch() const { return scratch_.as<std::byte>(); }
  ArenaSize arena_size() const { return largest_arena_; }
  int64_t scratch_bytes() const { return static_cast<int64_t>(scratch_.size()); }

 private:
  struct SegmentCache {
    /// The most recently used comes first.
    std::vector<std::unique_ptr<Plan>> plans;
    /// The last run's owned blocks, to be used again if nobody else holds them.
    std::vector<Buffer> spares;
  };
  Plan& find_plan(const Segment& segment, const Program& program);
  void bind_arena(Plan& plan);

  std::vector<SegmentCache> caches_;
  int threads_;
  MemoryPolicy policy_;
  Buffer arena_;
  Buffer scratch_;
  ArenaSize largest_arena_;
  Plan* open_plan_ = nullptr;
  const Segment* open_segment_ = nullptr;
};

}  // namespace lanewise

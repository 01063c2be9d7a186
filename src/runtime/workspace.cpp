#include "runtime/workspace.h"

#include <algorithm>
#include <utility>

namespace lanewise {
namespace {

constexpr size_t kCachedPlans = 8;
/// Larger blocks are not kept for the next run.
constexpr int64_t kMaxSpareBytes = int64_t{64} << 10;
constexpr int64_t kHeavyPlanBytes = int64_t{1} << 20;
/// The runs that a heavy plan may sit out.
constexpr int64_t kHeavyPlanPatience = 8;

int64_t bytes_held() {
  const std::shared_ptr<MemoryAccount>* account = MemoryScope::current_account();
  return account && *account ? (*account)->used + (*account)->bookkeeping : 0;
}

void release_if_large(Buffer& buffer) {
  if (static_cast<int64_t>(buffer.size()) > kMaxSpareBytes) buffer = {};
}

void grow(Buffer& buffer, int64_t bytes) {
  if (buffer && static_cast<int64_t>(buffer.size()) >= bytes) return;
  buffer = {};
  buffer = Buffer(bytes);
}

}  // namespace

Workspace::Workspace(size_t segment_count, int threads, MemoryPolicy policy)
    : caches_(segment_count), threads_(threads), policy_(policy) {}

void Workspace::begin_run() {
  ++run_;
  largest_arena_ = {};
  largest_scratch_ = 0;
  if (!std::exchange(has_heavy_plans_, false)) return;
  for (SegmentCache& cache : caches_) {
    std::erase_if(cache.plans,
                  [&](const CachedPlan& each) { return each.is_heavy && run_ - each.used_in > kHeavyPlanPatience; });
    for (const CachedPlan& each : cache.plans) has_heavy_plans_ |= each.is_heavy;
  }
}

Plan& Workspace::find_plan(const Segment& segment, const Program& program) {
  auto& plans = caches_[segment.index].plans;
  auto found = std::find_if(plans.begin(), plans.end(),
                            [&](const CachedPlan& each) { return each.plan->fits(segment, program); });
  if (found == plans.end() && revises_plans_ && !plans.empty() && plans.front().plan->needs == segment.needs) {
    // Taken out, so that an error drops it.
    CachedPlan latest = std::move(plans.front());
    plans.erase(plans.begin());
    revise_plan(*latest.plan, segment, program, threads_);
    latest.made_in = run_;
    found = plans.insert(plans.begin(), std::move(latest));
  } else if (found == plans.end()) {
    if (plans.size() >= (policy_ == MemoryPolicy::kMinimize ? 1 : kCachedPlans)) plans.pop_back();
    const int64_t held_before = bytes_held();
    plans.push_back({.plan = make_plan(segment, program, threads_), .made_in = run_});
    found = plans.end() - 1;
    found->is_heavy = bytes_held() - held_before > kHeavyPlanBytes;
    has_heavy_plans_ |= found->is_heavy;
  }
  found->used_in = run_;
  for (; found != plans.begin(); --found) std::swap(*found, *(found - 1));
  return *plans.front().plan;
}

void Workspace::bind_arena(Plan& plan) {
  grow(scratch_, plan.scratch_bytes);
  grow(arena_, plan.arena.bytes);
  if (plan.arena.bytes > largest_arena_.bytes) largest_arena_ = plan.arena;
  largest_scratch_ = std::max(largest_scratch_, plan.scratch_bytes);
  if (plan.bound_arena == arena_.data()) return;
  for (const Plan::Binding& binding : plan.in_arena) {
    plan.tensors[binding.slot].data = arena_.as<std::byte>() + binding.offset;
  }
  plan.bound_arena = arena_.data();
}

[[gnu::noinline]] Plan& Workspace::open(const Segment& segment, const Program& program) {
  Plan& plan = find_plan(segment, program);
  open_plan_ = &plan;
  open_segment_ = &segment;
  for (const Slot slot : segment.inputs) {
    if (!segment.values[slot].decides_shapes) plan.tensors[slot] = program.values[segment.values[slot].id];
  }
  std::vector<Buffer>& spares = caches_[segment.index].spares;
  spares.resize(plan.owned.size());
  for (size_t i = 0; i < spares.size(); ++i) {
    const auto [slot, bytes] = plan.owned[i];
    if (!spares[i].is_unique() || static_cast<int64_t>(spares[i].size()) / 2 > bytes) spares[i] = {};
    grow(spares[i], bytes);
    plan.tensors[slot].data = spares[i].data();
    plan.tensors[slot].owner = spares[i];
    release_if_large(spares[i]);
    if (policy_ == MemoryPolicy::kMinimize) spares[i] = {};
  }
  // After all that outlives it, so that it leaves no hole in the heap.
  bind_arena(plan);
  for (const Plan::Binding& binding : plan.in_other) {
    plan.tensors[binding.slot].data = plan.tensors[binding.source].as<std::byte>() + binding.offset;
  }
  return plan;
}

[[gnu::noinline]] void Workspace::close(const Segment& segment, Program& program) {
  for (const Plan::Binding& binding : open_plan_->outputs) {
    Tensor& value = program.values[segment.values[binding.slot].id];
    value = open_plan_->tensors[binding.slot];
    value.owner = open_plan_->tensors[binding.source].owner;
  }
  release_open_plan();
}

void Workspace::abandon_run() {
  release_open_plan();
  for (SegmentCache& cache : caches_) {
    std::erase_if(cache.plans, [&](const CachedPlan& each) { return each.made_in == run_; });
  }
  largest_arena_ = {};
  largest_scratch_ = 0;
}

void Workspace::clear() {
  for (SegmentCache& cache : caches_) cache = {};
  arena_ = scratch_ = {};
}

void Workspace::release_open_plan() {
  release_if_large(arena_);
  release_if_large(scratch_);
  Plan* plan = std::exchange(open_plan_, nullptr);
  if (!plan) return;
  for (const Slot slot : open_segment_->inputs) {
    if (!open_segment_->values[slot].decides_shapes) plan->tensors[slot].owner = {};
  }
  for (const Plan::OwnedBlock& block : plan->owned) plan->tensors[block.slot].owner = {};
  for (const Slot slot : plan->self_placed) plan->tensors[slot].owner = {};
}

}  // namespace lanewise

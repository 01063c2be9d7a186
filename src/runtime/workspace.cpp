#include "runtime/workspace.h"

#include <algorithm>
#include <utility>

namespace lanewise {
namespace {

constexpr size_t kCachedPlans = 8;
/// Larger blocks are kept for the next run only when they are a program's outputs.
constexpr int64_t kMaxSpareBytes = int64_t{64} << 10;

void grow(Buffer& buffer, int64_t bytes) {
  if (buffer && static_cast<int64_t>(buffer.size()) >= bytes) return;
  buffer = {};
  buffer = Buffer(bytes);
}

}  // namespace

Workspace::Workspace(size_t segment_count, int threads, MemoryPolicy policy)
    : caches_(segment_count), threads_(threads), policy_(policy) {}

Plan& Workspace::find_plan(const Segment& segment, const Program& program) {
  auto& plans = caches_[segment.index].plans;
  auto found = std::find_if(plans.begin(), plans.end(), [&](const auto& plan) { return plan->fits(segment, program); });
  if (found == plans.end()) {
    if (plans.size() >= (policy_ == MemoryPolicy::kMinimize ? 1 : kCachedPlans)) plans.pop_back();
    plans.push_back(make_plan(segment, program, threads_));
    found = plans.end() - 1;
  }
  for (; found != plans.begin(); --found) std::swap(*found, *(found - 1));
  return *plans.front();
}

void Workspace::bind_arena(Plan& plan) {
  grow(arena_, plan.arena.bytes);
  grow(scratch_, plan.scratch_bytes);
  if (plan.arena.bytes > largest_arena_.bytes) largest_arena_ = plan.arena;
  if (plan.bound_arena == arena_.data()) return;
  for (const Plan::Binding& binding : plan.in_arena) {
    plan.tensors[binding.slot].data = arena_.as<std::byte>() + binding.offset;
  }
  plan.bound_arena = arena_.data();
}

Plan& Workspace::open(const Segment& segment, const Program& program) {
  Plan& plan = find_plan(segment, program);
  open_plan_ = &plan;
  open_segment_ = &segment;
  bind_arena(plan);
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
    const bool is_worth_keeping = bytes <= kMaxSpareBytes || &segment == &program.segments.back();
    if (policy_ == MemoryPolicy::kMinimize || !is_worth_keeping) spares[i] = {};
  }
  for (const Plan::Binding& binding : plan.in_other) {
    plan.tensors[binding.slot].data = plan.tensors[binding.source].as<std::byte>() + binding.offset;
  }
  return plan;
}

void Workspace::close(const Segment& segment, Program& program) {
  for (const Plan::Binding& binding : open_plan_->outputs) {
    Tensor& value = program.values[segment.values[binding.slot].id];
    value = open_plan_->tensors[binding.slot];
    value.owner = open_plan_->tensors[binding.source].owner;
  }
  abandon();
}

void Workspace::forget_plans() {
  for (SegmentCache& cache : caches_) cache.plans.clear();
}

void Workspace::abandon() {
  Plan* plan = std::exchange(open_plan_, nullptr);
  if (!plan) return;
  for (const Slot slot : open_segment_->inputs) {
    if (!open_segment_->values[slot].decides_shapes) plan->tensors[slot].owner = {};
  }
  for (const Plan::OwnedBlock& block : plan->owned) plan->tensors[block.slot].owner = {};
  for (const Slot slot : plan->self_placed) plan->tensors[slot].owner = {};
}

}  // namespace lanewise

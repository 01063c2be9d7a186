#include "runtime/arena_layout.h"

#include <algorithm>
#include <map>
#include <vector>

#include "base/function_ref.h"

namespace lanewise {
namespace {

/// Placing by priority is quadratic, so larger graphs only get the sweep.
constexpr size_t kMaxBlocksForSearch = 4096;

using Priority = FunctionRef<double(const ArenaBlock&)>;

std::vector<ArenaBlock*> by_priority(std::span<ArenaBlock> blocks, Priority priority) {
  std::vector<ArenaBlock*> order;
  order.reserve(blocks.size());
  for (ArenaBlock& block : blocks) order.push_back(&block);
  std::sort(order.begin(), order.end(), [&](const ArenaBlock* a, const ArenaBlock* b) {
    const double difference = priority(*a) - priority(*b);
    return difference != 0 ? difference > 0 : a < b;
  });
  return order;
}

int64_t live_bytes(std::span<const ArenaBlock> blocks) {
  std::vector<int64_t> change;
  for (const ArenaBlock& block : blocks) {
    change.resize(std::max<size_t>(change.size(), block.last_step + 2));
    change[block.first_step] += block.bytes;
    change[block.last_step + 1] -= block.bytes;
  }
  int64_t live = 0;
  int64_t most = 0;
  for (const int64_t bytes : change) most = std::max(most, live += bytes);
  return most;
}

/// Gives each block in turn the lowest offset that is free throughout its life.
int64_t place_lowest(std::span<ArenaBlock> blocks, Priority priority) {
  std::vector<ArenaBlock> placed;
  placed.reserve(blocks.size());
  int64_t size = 0;
  for (ArenaBlock* block : by_priority(blocks, priority)) {
    block->offset = 0;
    for (const ArenaBlock& other : placed) {
      if (other.offset >= block->offset + block->bytes) break;
      if (other.first_step <= block->last_step && block->first_step <= other.last_step) {
        block->offset = std::max(block->offset, other.offset + other.bytes);
      }
    }
    const auto is_above = [&](const ArenaBlock& other) { return other.offset > block->offset; };
    placed.insert(std::find_if(placed.begin(), placed.end(), is_above), *block);
    size = std::max(size, block->offset + block->bytes);
  }
  return size;
}

/// Walks the steps in order, and gives each block the smallest freed one that holds it.
int64_t place_by_sweep(std::span<ArenaBlock> blocks) {
  const std::vector<ArenaBlock*> starts = by_priority(blocks, [](const ArenaBlock& b) { return -b.first_step; });
  const std::vector<ArenaBlock*> ends = by_priority(blocks, [](const ArenaBlock& b) { return -b.last_step; });
  std::vector<int64_t> capacities(blocks.size());
  std::multimap<int64_t, int64_t> free_offsets_by_capacity;
  auto next_end = ends.begin();
  int64_t size = 0;
  for (ArenaBlock* block : starts) {
    for (; (*next_end)->last_step < block->first_step; ++next_end) {
      free_offsets_by_capacity.emplace(capacities[*next_end - blocks.data()], (*next_end)->offset);
    }
    int64_t& capacity = capacities[block - blocks.data()];
    const auto found = free_offsets_by_capacity.lower_bound(block->bytes);
    if (found != free_offsets_by_capacity.end() && found->first <= 2 * block->bytes) {
      capacity = found->first;
      block->offset = found->second;
      free_offsets_by_capacity.erase(found);
    } else {
      capacity = block->bytes;
      block->offset = size;
      size += capacity;
    }
  }
  return size;
}

double largest_first(const ArenaBlock& block) { return static_cast<double>(block.bytes); }
double earliest_first(const ArenaBlock& block) { return -block.first_step; }
double latest_first(const ArenaBlock& block) { return block.last_step; }
double greatest_area_first(const ArenaBlock& block) {
  return static_cast<double>(block.bytes) * (block.last_step - block.first_step + 1);
}

}  // namespace

ArenaSize lay_out_arena(std::span<ArenaBlock> blocks) {
  const int64_t live = live_bytes(blocks);
  if (blocks.size() > kMaxBlocksForSearch) return {place_by_sweep(blocks), live};

  // No one order is best for every graph. The first nearly always is, so the others rarely run.
  int64_t best = INT64_MAX;
  std::vector<ArenaBlock> trial(blocks.begin(), blocks.end());
  for (const auto priority : {largest_first, greatest_area_first, earliest_first, latest_first}) {
    const int64_t size = place_lowest(trial, priority);
    if (size < best) std::copy(trial.begin(), trial.end(), blocks.begin());
    best = std::min(best, size);
    if (best <= live + live / 16) break;
  }
  return {best, live};
}

}  // namespace lanewise

#include "runtime/arena_layout.h"

#include <algorithm>
#include <map>
#include <set>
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

/// The gaps of an arena that grows on demand. Neighbouring gaps are joined.
class Gaps {
 public:
  int64_t arena_size() const { return size_; }

  /// From the smallest gap that is large enough, or else from the end.
  int64_t take(int64_t bytes) {
    const auto found = by_size_.lower_bound({bytes, 0});
    if (found == by_size_.end()) {
      const int64_t offset = join_gap_before(size_);
      size_ = offset + bytes;
      return offset;
    }
    const auto [gap_bytes, offset] = *found;
    remove(offset, gap_bytes);
    add(offset + bytes, gap_bytes - bytes);
    return offset;
  }

  void give_back(int64_t offset, int64_t bytes) {
    int64_t end = offset + bytes;
    if (const auto next = by_offset_.find(end); next != by_offset_.end()) {
      end += next->second;
      remove(next->first, next->second);
    }
    offset = join_gap_before(offset);
    add(offset, end - offset);
  }

 private:
  /// Removes a gap that ends at `end`, if there is one, and returns where it began.
  int64_t join_gap_before(int64_t end) {
    const auto after = by_offset_.lower_bound(end);
    if (after == by_offset_.begin()) return end;
    const auto [offset, bytes] = *std::prev(after);
    if (offset + bytes != end) return end;
    remove(offset, bytes);
    return offset;
  }

  void add(int64_t offset, int64_t bytes) {
    if (bytes == 0) return;
    by_offset_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }

  void remove(int64_t offset, int64_t bytes) {
    by_offset_.erase(offset);
    by_size_.erase({bytes, offset});
  }

  std::map<int64_t, int64_t> by_offset_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
  int64_t size_ = 0;
};

/// Walks the steps in order, as an allocator would meet them.
int64_t place_by_sweep(std::span<ArenaBlock> blocks) {
  const std::vector<ArenaBlock*> starts = by_priority(blocks, [](const ArenaBlock& b) { return -b.first_step; });
  const std::vector<ArenaBlock*> ends = by_priority(blocks, [](const ArenaBlock& b) { return -b.last_step; });
  Gaps gaps;
  auto next_end = ends.begin();
  for (ArenaBlock* block : starts) {
    for (; (*next_end)->last_step < block->first_step; ++next_end) {
      if ((*next_end)->bytes > 0) gaps.give_back((*next_end)->offset, (*next_end)->bytes);
    }
    block->offset = block->bytes > 0 ? gaps.take(block->bytes) : 0;
  }
  return gaps.arena_size();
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

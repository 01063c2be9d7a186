#include "runtime/storage_map.h"

#include <algorithm>

#include "base/checked.h"

namespace lanewise {

void StorageMap::extend(Block& block, Slot slot) const {
  const SegmentValue& value = segment_.values[slot];
  block.last_step = std::max(block.last_step, value.last_step);
  if (value.is_output && block.home == Home::kArena) block.home = Home::kOwned;
}

void StorageMap::add(Slot slot, Home home, int64_t bytes, int32_t step) {
  blocks_[slot] = {.home = home, .bytes = bytes, .first_step = step};
  extend(blocks_[slot], slot);
}

void StorageMap::alias(Slot slot, Slot source, int64_t offset) {
  const Place place = place_of(source);
  blocks_[slot].parent = {place.block, place.offset + offset};
  extend(blocks_[place.block], slot);
}

bool StorageMap::is_whole_arena_block(Slot slot, int64_t bytes) {
  const Block& block = blocks_[place_of(slot).block];
  return block.home == Home::kArena && block.bytes == bytes;
}

void StorageMap::move_into(Slot part, Slot whole, int64_t offset) {
  Block& inner = blocks_[place_of(part).block];
  Block& outer = blocks_[whole];
  inner.parent = {whole, offset};
  outer.first_step = std::min(outer.first_step, inner.first_step);
  outer.last_step = std::max(outer.last_step, inner.last_step);
}

StorageMap::Place StorageMap::place_of(Slot slot) {
  Place place{slot, 0};
  while (blocks_[place.block].parent.block >= 0) {
    // Skipping a level on each visit keeps a long chain of concatenations from costing its square.
    Place& parent = blocks_[place.block].parent;
    const Place grandparent = blocks_[parent.block].parent;
    if (grandparent.block >= 0) parent = {grandparent.block, grandparent.offset + parent.offset};
    place = {parent.block, place.offset + parent.offset};
  }
  return place;
}

void StorageMap::lay_out(std::vector<ArenaBlock>& layout, ArenaSize& size) {
  constexpr int64_t kLeastRoom = 1024;
  const auto is_in_arena = [](const Block& block) { return block.parent.block < 0 && block.home == Home::kArena; };
  std::vector<ArenaBlock> wanted;
  wanted.reserve(layout.size());
  bool all_fit = !layout.empty();
  for (const Block& block : blocks_) {
    if (!is_in_arena(block)) continue;
    const ArenaBlock old = wanted.size() < layout.size() ? layout[wanted.size()] : ArenaBlock{};
    int64_t bytes = block.bytes;
    const bool is_same = old.bytes > 0 && old.first_step == block.first_step && old.last_step == block.last_step;
    const bool fits = is_same && bytes <= old.bytes && old.bytes <= 2 * bytes + kLeastRoom;
    // One that has grown a little is likely to go on, as a mask does.
    if (is_same && bytes > old.bytes && bytes < 2 * old.bytes) bytes += std::max(bytes / 4, kLeastRoom / 2);
    all_fit &= fits;
    wanted.push_back(
        {fits ? old.bytes : round_up<int64_t>(bytes, Buffer::kAlignment), block.first_step, block.last_step});
  }
  if (!all_fit || wanted.size() != layout.size()) {
    size = lay_out_arena(wanted);
    layout = std::move(wanted);
  }
  auto placed = layout.begin();
  for (Block& block : blocks_) {
    if (is_in_arena(block)) block.arena_offset = (placed++)->offset;
  }
}

}  // namespace lanewise

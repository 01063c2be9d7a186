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

ArenaSize StorageMap::lay_out() {
  const auto is_in_arena = [](const Block& block) { return block.parent.block < 0 && block.home == Home::kArena; };
  std::vector<ArenaBlock> layout;
  for (const Block& block : blocks_) {
    if (!is_in_arena(block)) continue;
    layout.push_back({round_up<int64_t>(block.bytes, Buffer::kAlignment), block.first_step, block.last_step});
  }
  const ArenaSize size = lay_out_arena(layout);
  auto placed = layout.begin();
  for (Block& block : blocks_) {
    if (is_in_arena(block)) block.arena_offset = (placed++)->offset;
  }
  return size;
}

}  // namespace lanewise

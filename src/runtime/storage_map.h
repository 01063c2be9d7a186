#pragma once

#include <vector>

#include "runtime/arena_layout.h"
#include "runtime/program.h"

namespace lanewise {

/// Where a plan's tensors live. Each is a range of a block; views, updates in place and the parts of a concatenation
/// share theirs.
class StorageMap {
 public:
  enum class Home : uint8_t {
    kFixed,  ///< A constant, or computed while planning.
    kInput,  ///< Brought by each run.
    kArena,
    kOwned,  ///< Outlives the segment, so each run gives it a buffer.
  };
  /// A block goes by the slot that began it.
  struct Place {
    Slot block = -1;
    int64_t offset = 0;
  };

  explicit StorageMap(const Segment& segment) : segment_(segment), blocks_(segment.values.size()) {}

  /// Gives `slot` a block of its own, first written at `step`. Its size matters only in the arena.
  void add(Slot slot, Home home, int64_t bytes, int32_t step);
  /// Makes `slot` the bytes of `source` from `offset` on.
  void alias(Slot slot, Slot source, int64_t offset);
  /// Whether `slot` is all of an arena block, of that size.
  bool is_whole_arena_block(Slot slot, int64_t bytes);
  /// Whether nothing in the block of `slot` is read after `step`.
  bool ends_at(Slot slot, int32_t step) { return blocks_[place_of(slot).block].last_step == step; }
  /// Has the arena block of `part` be computed in place, at `offset` in `whole`.
  void move_into(Slot part, Slot whole, int64_t offset);

  Place place_of(Slot slot);
  Home home_of(Slot block) const { return blocks_[block].home; }
  int64_t bytes_of(Slot block) const { return blocks_[block].bytes; }

  /// Places the arena's blocks. After it, `arena_offset` is valid. `layout` and `size` are those of the plan that is
  /// being revised, if any, and stay as they are while every block fits its old place.
  void lay_out(std::vector<ArenaBlock>& layout, ArenaSize& size);
  int64_t arena_offset(Slot block) const { return blocks_[block].arena_offset; }

 private:
  struct Block {
    /// Where it lies in another block; -1 while it stands alone.
    Place parent;
    Home home = Home::kFixed;
    int64_t bytes = 0;
    int32_t first_step = 0;
    int32_t last_step = 0;
    int64_t arena_offset = 0;
  };
  void extend(Block& block, Slot slot) const;

  const Segment& segment_;
  std::vector<Block> blocks_;
};

}  // namespace lanewise

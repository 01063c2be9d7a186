#pragma once

#include <cstdint>
#include <span>

namespace lanewise {

/// A piece of the arena that is in use from one step to another, both included.
struct ArenaBlock {
  int64_t bytes = 0;
  int32_t first_step = 0;
  int32_t last_step = 0;
  int64_t offset = 0;
};

struct ArenaSize {
  int64_t bytes = 0;
  /// The most bytes that are in use at one step: the least that any layout could need.
  int64_t live = 0;
};

/// Sets the offsets, so that no two blocks that are in use at once overlap.
ArenaSize lay_out_arena(std::span<ArenaBlock> blocks);

}  // namespace lanewise

#include "runtime/arena_layout.h"

#include <doctest/doctest.h>

#include "backends/both_backends.h"

using namespace lanewise;

namespace {

std::vector<ArenaBlock> random_blocks(op_test::Dice& dice, int32_t count) {
  std::vector<ArenaBlock> blocks(count);
  for (int32_t step = 0; step < count; ++step) {
    blocks[step] = {64 * dice.pick({1, 2, 4, 8, 24}), step, step + static_cast<int32_t>(dice.pick({1, 1, 1, 2, 3, 8}))};
  }
  return blocks;
}

bool any_overlap(const std::vector<ArenaBlock>& blocks, int64_t size) {
  for (size_t i = 0; i < blocks.size(); ++i) {
    const ArenaBlock& a = blocks[i];
    if (a.offset < 0 || a.offset + a.bytes > size) return true;
    for (size_t j = i + 1; j < blocks.size() && blocks[j].first_step <= a.last_step; ++j) {
      if (a.offset < blocks[j].offset + blocks[j].bytes && blocks[j].offset < a.offset + a.bytes) return true;
    }
  }
  return false;
}

}  // namespace

TEST_CASE("blocks that are in use together never overlap, and the arena stays near the least possible") {
  for (int seed = 0; seed < 100; ++seed) {
    op_test::Dice dice(seed);
    std::vector<ArenaBlock> blocks = random_blocks(dice, static_cast<int32_t>(dice.between(1, 80)));
    const ArenaSize size = lay_out_arena(blocks);
    INFO("seed ", seed);
    CHECK_FALSE(any_overlap(blocks, size.bytes));
    CHECK(size.bytes * 5 <= size.live * 6);
  }
}

TEST_CASE("a very long graph still shares its memory") {
  op_test::Dice dice(0);
  std::vector<ArenaBlock> blocks = random_blocks(dice, 20'000);
  const ArenaSize size = lay_out_arena(blocks);
  CHECK_FALSE(any_overlap(blocks, size.bytes));
  CHECK(size.bytes <= 3 * size.live);
}

TEST_CASE("so does one whose tensors grow from step to step") {
  std::vector<ArenaBlock> blocks(20'000);
  for (int32_t step = 0; step < std::ssize(blocks); ++step) blocks[step] = {int64_t{64} * (step + 1), step, step + 1};
  const ArenaSize size = lay_out_arena(blocks);
  CHECK_FALSE(any_overlap(blocks, size.bytes));
  CHECK(size.bytes <= 2 * size.live);
}

TEST_CASE("the live size is the largest sum at one step") {
  std::vector<ArenaBlock> blocks{{128, 0, 1}, {64, 1, 2}, {256, 2, 3}};
  CHECK(lay_out_arena(blocks).live == 320);
}

#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

// Decision trees without branches. A processor cannot predict a tree's turns, so each turn is arithmetic here, and
// eight walks take turns so that none waits for its loads.

namespace lanewise::kernels {

inline constexpr size_t kTreeLanes = 8;

/// The key of NaN. Keys wrap round, so it lies next to those of both infinities.
inline constexpr uint32_t kMissingKey = UINT32_MAX;

/// An integer that sorts as `x` does. The two zeros have the same one.
inline uint32_t tree_key(float x) {
  const auto bits = std::bit_cast<int32_t>(x + 0.0F);
  return x == x ? static_cast<uint32_t>(bits ^ (bits >> 31 | INT32_MIN)) : kMissingKey;
}

/// Every comparison is a range of keys: one from `low` to `low + width` leads to the first child, and any other to the
/// second. A leaf takes every key and is its own first child, so a walk that has ended stays where it is.
struct TreeNode {
  /// In bytes, from a row's first key.
  uint32_t key_offset = 0;
  /// For a leaf, the bits of its weight or the position of its vector.
  uint32_t low = 0;
  uint32_t width = UINT32_MAX;
  const TreeNode* children = nullptr;
};

struct Tree {
  const TreeNode* root = nullptr;
  uint32_t depth = 0;
  /// Which of a row's sums its leaves add to, if they hold one weight each.
  uint32_t target = 0;
};

/// Where leaves are added up.
struct TreeSums {
  float* sums;
  /// From row to row. A multiple of four if there are vectors.
  size_t stride;
  /// `stride` weights for each leaf, or null if each holds one weight.
  const float* vectors;
};

/// Gives the listed columns of `count` rows as keys, in groups of [columns, kTreeLanes].
void make_tree_keys(const float* rows, size_t row_stride, size_t count, std::span<const uint32_t> columns,
                    uint32_t* keys);

/// Adds one tree's leaves for whole groups of rows, whose keys are `group_stride` apart.
void add_tree_to_rows(const Tree& tree, const uint32_t* keys, size_t group_stride, size_t groups, TreeSums to);

/// Adds the leaves of a multiple of `kTreeLanes` trees for one row, in the trees' order.
void add_trees_to_row(std::span<const Tree> trees, const uint32_t* keys, TreeSums to);

}  // namespace lanewise::kernels

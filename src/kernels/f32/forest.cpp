#include "kernels/f32/forest.h"

#include <algorithm>

#include "kernels/vector.h"

namespace lanewise::kernels {
namespace {

using Walks = const TreeNode* [kTreeLanes];

/// Takes all the walks to their leaves. Walk i reads the keys of the row at `keys + i * RowStep`.
template <size_t RowStep>
LANEWISE_INLINE void walk(Walks& at, const uint32_t* keys, uint32_t depth) {
  // Children lie after their parents, so the sum of the addresses rises until every walk has ended.
  uintptr_t progress = 0;
  LANEWISE_UNROLLED for (const TreeNode* root : at) progress += reinterpret_cast<uintptr_t>(root);
  LANEWISE_ROLLED for (; depth > 0; --depth) {
    uintptr_t sum = 0;
    LANEWISE_UNROLLED for (size_t lane = 0; lane < kTreeLanes; ++lane) {
      const TreeNode* node = at[lane];
      const uint32_t key = moved(keys, node->key_offset)[lane * RowStep];
      at[lane] = node->children + (key - node->low > node->width);
      sum += reinterpret_cast<uintptr_t>(at[lane]);
    }
    if (sum == progress) break;
    progress = sum;
  }
}

LANEWISE_INLINE void add_vector(const float* vector, size_t count, float* sums) {
  LANEWISE_ROLLED for (size_t i = 0; i < count; i += 4) store(sums + i, load(sums + i) + load(vector + i));
}

}  // namespace

void make_tree_keys(const float* rows, size_t row_stride, size_t count, std::span<const uint32_t> columns,
                    uint32_t* keys) {
  for (size_t row = 0; row < count; ++row, rows += row_stride) {
    uint32_t* key = keys + row / kTreeLanes * kTreeLanes * columns.size() + row % kTreeLanes;
    for (const uint32_t column : columns) {
      *key = tree_key(rows[column]);
      key += kTreeLanes;
    }
  }
}

void add_tree_to_rows(const Tree& tree, const uint32_t* keys, size_t group_stride, size_t groups, TreeSums to) {
  float* sums = to.sums + tree.target;
  for (; groups > 0; --groups, keys += group_stride) {
    Walks at;
    LANEWISE_UNROLLED for (const TreeNode*& node : at) node = tree.root;
    walk<1>(at, keys, tree.depth);
    if (to.vectors) {
      LANEWISE_UNROLLED for (const TreeNode* leaf : at) {
        add_vector(to.vectors + leaf->low, to.stride, sums);
        sums += to.stride;
      }
    } else {
      LANEWISE_UNROLLED for (const TreeNode* leaf : at) {
        *sums += std::bit_cast<float>(leaf->low);
        sums += to.stride;
      }
    }
  }
}

void add_trees_to_row(std::span<const Tree> trees, const uint32_t* keys, TreeSums to) {
  for (const Tree* tree = trees.data(); tree != trees.data() + trees.size(); tree += kTreeLanes) {
    Walks at;
    uint32_t depth = 0;
    LANEWISE_UNROLLED for (size_t lane = 0; lane < kTreeLanes; ++lane) {
      at[lane] = tree[lane].root;
      depth = std::max(depth, tree[lane].depth);
    }
    walk<0>(at, keys, depth);
    LANEWISE_UNROLLED for (size_t lane = 0; lane < kTreeLanes; ++lane) {
      if (to.vectors) {
        add_vector(to.vectors + at[lane]->low, to.stride, to.sums);
      } else {
        to.sums[tree[lane].target] += std::bit_cast<float>(at[lane]->low);
      }
    }
  }
}

}  // namespace lanewise::kernels

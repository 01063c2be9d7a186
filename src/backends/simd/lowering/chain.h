#pragma once

#include <vector>

#include "graph/graph.h"
#include "kernels/f32/elementwise.h"

namespace lanewise {

/// Elementwise operators, of any types, that run as one. Its operands are numbered: first the leaves, which are tensors
/// from outside, then the result of each link. The last link's result is the chain's.
struct Chain {
  static constexpr size_t kMaxLeaves = 10;
  static constexpr size_t kMaxLinks = 16;

  struct Link {
    const kernels::ElementwiseFunction* function = nullptr;
    /// A function of fewer than three operands repeats one of them.
    uint32_t a = 0;
    uint32_t b = 0;
    uint32_t c = 0;
    float first = 0;
    float second = 0;
    /// The bytes of one element.
    uint8_t result_size = sizeof(float);
  };

  size_t leaf_count = 0;
  std::vector<Link> links;
  StaticArray<uint8_t, kMaxLeaves> leaf_sizes{sizeof(float)};

  /// The bytes of one of an operand's elements.
  size_t size_of(uint32_t operand) const {
    return operand < leaf_count ? leaf_sizes[operand] : links[operand - leaf_count].result_size;
  }
  /// Whether any link from `first_link` on reads `operand`.
  bool reads(uint32_t operand, size_t first_link) const;
  /// Removes the first link, whose result is from now on leaf 0.
  void drop_first_link();
};

namespace ops {
/// A node that is only its epilogue's chain. Its inputs are the leaves.
inline constexpr Op Chain{"Chain"};
}  // namespace ops

}  // namespace lanewise

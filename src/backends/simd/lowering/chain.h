#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "kernels/f32/elementwise.h"

namespace lanewise {

/// Elementwise operators that run as one. Its operands are numbered: first the leaves, which are tensors from
/// outside, then the result of each link. The last link's result is the chain's.
struct Chain {
  static constexpr size_t kMaxLeaves = 10;
  static constexpr size_t kMaxLinks = 16;

  struct Link {
    const kernels::ElementwiseFunction* function = nullptr;
    /// A function of one operand has it in both.
    uint32_t a = 0;
    uint32_t b = 0;
    float first = 0;
    float second = 0;
  };

  size_t leaf_count = 0;
  std::vector<Link> links;

  /// The link for a float32 node, without its operands; nothing if there is no kernel for it.
  static std::optional<Link> link_for(const Graph& graph, const Node& node);

  /// Whether any link from `first_link` on reads `operand`.
  bool reads(uint32_t operand, size_t first_link) const;
  /// Removes the first link, whose result is from now on leaf 0.
  void drop_first_link();
};

/// The vector function for a float operator; null if there is none.
const kernels::ElementwiseFunction* vector_function_of(OpRef op);

namespace ops {
/// A node that is only its epilogue's chain. Its inputs are the leaves.
inline constexpr Op Chain{"Chain"};
}  // namespace ops

}  // namespace lanewise

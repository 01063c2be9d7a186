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
    /// An index into `kernels::elementwise_functions()`.
    uint32_t function = 0;
    /// A function of one operand has it in both.
    uint32_t a = 0;
    uint32_t b = 0;
    float first = 0;
    float second = 0;

    const kernels::ElementwiseFunction& kernel() const { return kernels::elementwise_functions()[function]; }
  };

  size_t leaf_count = 0;
  std::vector<Link> links;

  /// The link for a float32 node, without its operands; nothing if there is no kernel for it.
  static std::optional<Link> link_for(const Graph& graph, const Node& node);
  static Chain read(const Attributes& attributes);
  void write(Attributes& attributes) const;

  /// Whether any link from `first_link` on reads `operand`.
  bool reads(uint32_t operand, size_t first_link) const;
  /// Removes the first link, whose result is from now on leaf 0.
  void drop_first_link();
};

}  // namespace lanewise

#pragma once

#include <vector>

#include "graph/graph.h"

namespace lanewise {

/// A node with constant inputs, which can be evaluated after the graph is gone.
struct Derivation {
  Node node;
  /// Null for an input that is left out.
  std::vector<ConstantPtr> inputs;
  std::vector<ElementType> output_types;

  /// The constant that an equal derivation has given, if that is still in use.
  ConstantPtr find_result() const;
  /// Lets `find_result` find `result`.
  void remember(const ConstantPtr& result) const;
};

/// Whether types, shapes and bytes are equal. Two tensors without data are compared without it.
bool are_identical(const Tensor& a, const Tensor& b);
/// Whether the same keys were set to the same values in the same order.
bool are_identical(const Attributes& a, const Attributes& b);

}  // namespace lanewise

#pragma once

#include <cstdint>
#include <span>

#include "base/tensor.h"

// The tables of a Forest node. `ForestBuilder` makes them, and has checked every index in them.

namespace lanewise {

enum ForestInput : uint8_t {
  kForestRows,
  kForestBranches,
  /// One for each branch. They and the weights have the type of the rows.
  kForestThresholds,
  kForestRoots,
  /// Leaf i has the targets and weights from `starts[i]` up to `starts[i + 1]`.
  kForestLeafStarts,
  kForestLeafTargets,
  kForestLeafWeights,
  kForestInputCount,
};

/// How a feature is compared with a threshold, numbered as in ONNX.
enum class TreeTest : uint8_t { kLessOrEqual, kLess, kGreaterOrEqual, kGreater, kEqual, kNotEqual };

/// The index of a branch, or the complement of the index of a leaf.
using TreeLink = int32_t;

/// A branch comes before its children, so every walk ends. Several branches may share a child.
struct TreeBranch {
  int32_t feature = 0;
  TreeLink if_true = 0;
  TreeLink if_false = 0;
  TreeTest test = TreeTest::kLessOrEqual;
  /// The test's result for a feature that is NaN.
  bool missing_is_true = false;
  /// Leaves no padding, whose bytes would be undefined in a tensor.
  uint16_t unused = 0;
};

template <class T>
std::span<const T> table_of(const Tensor& tensor) {
  return {tensor.as<const T>(), tensor.bytes() / sizeof(T)};
}

}  // namespace lanewise

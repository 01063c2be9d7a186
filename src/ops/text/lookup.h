#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "base/tensor.h"

namespace lanewise {

/// One integer for each element, of any real type or a string. Two are equal where the elements are, or both are NaN.
std::vector<int64_t> lookup_keys(const Tensor& tensor);

/// The second input of `FindKeys`, which finds elements of the same type among `keys`. Of equal keys the first counts.
Tensor make_lookup_table(const Tensor& keys);

/// Builds the second input of `CountGrams`: a tree in which each path from the root spells the start of an n-gram.
class GramTree {
 public:
  /// `gram` holds `lookup_keys`. Adding the same one twice is a MODEL_INVALID error.
  void add(std::span<const int64_t> gram, int64_t column);
  Tensor table() const;

 private:
  struct Child {
    int64_t node;
    int64_t column = -1;
  };
  /// By the parent's node, which is 0 for the root, and the token.
  std::map<std::pair<int64_t, int64_t>, Child> children_;
};

}  // namespace lanewise

#pragma once

#include "ops/op.h"

namespace lanewise {

/// Sorts `positions` by their keys, and keeps the order of equal ones.
using KeySort = void (*)(std::span<int32_t> positions, const int64_t* keys);

/// Evaluates Unique. `sort` may be null, and serves only where the slices are single elements.
void find_unique(const OpCall& call, KeySort sort);

/// The checked operands of a NonMaxSuppression.
struct Suppression {
  struct Box {
    float low[2];
    float high[2];
  };

  explicit Suppression(const OpCall& call);
  Box box(int64_t image, int32_t position) const;

  const float* boxes;
  bool centred;
  /// The boxes of one image, and the most that one class keeps.
  size_t count = 0;
  size_t most = 0;
  /// A box is dropped if it shares more than this of their union with a better one.
  float share = 0;
  /// What a score must exceed.
  std::optional<double> threshold;
};

}  // namespace lanewise

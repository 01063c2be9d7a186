#pragma once

#include "ops/attention.h"

namespace lanewise {

/// A RotaryEmbedding, which turns the first `2 * pairs` elements of each head's vector.
struct Rotation {
  enum Input : uint8_t { kInput, kCosines, kSines, kPositions };

  /// Checks that the operands fit.
  explicit Rotation(const OpCall& call);
  /// Where one token's angles start in the cosines and sines. Needs the data of `positions`, and checks it.
  size_t angles_of(const OpCall& call, size_t batch_index, size_t token) const;

  Heads heads;
  int64_t pairs = 0;
  /// Whether a pair is two neighbours, and not one element from each half.
  bool interleaved = false;
};

}  // namespace lanewise

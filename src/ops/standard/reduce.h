#pragma once

#include "ops/op.h"

namespace lanewise {

struct Reduction {
  /// Bit i is set when axis i is reduced.
  uint32_t axes = 0;
  /// The input's shape with 1 along those axes.
  Shape kept;
  /// The same, or without those axes if `keepdims` is 0.
  Shape output;

  bool reduces(int axis) const { return (axes >> axis & 1) != 0; }
};

/// For a call of ReduceSum or its kin.
Reduction resolve_reduction(const OpCall& call);

}  // namespace lanewise

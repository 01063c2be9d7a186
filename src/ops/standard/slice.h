#pragma once

#include "ops/op.h"

namespace lanewise {

/// Along each axis of the input, output position o is input position starts[axis] + o * steps[axis].
struct Slicing {
  Shape starts;
  /// May be negative. It is 1 wherever the output has at most one position.
  Shape steps;
  Shape output;
};

Slicing resolve_slice(const OpCall& call);

}  // namespace lanewise

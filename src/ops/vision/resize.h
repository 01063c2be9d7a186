#pragma once

#include <vector>

#include "ops/op.h"

namespace lanewise {

/// How one axis of a Resize samples its input: output position o is the sum over t < `taps` of
/// weights[o * taps + t] * input[indices[o * taps + t]]. Every index is within the input.
struct AxisSampling {
  int taps = 1;
  std::vector<int32_t> indices;
  std::vector<float> weights;
  /// For each output position, whether it takes `extrapolation_value` instead. Empty when none does.
  std::vector<uint8_t> outside;
};

/// For a Resize call whose output shape is inferred. An axis that is left as it is has one tap, with indices 0, 1, ...
AxisSampling resize_sampling(const OpCall& call, int axis);

}  // namespace lanewise

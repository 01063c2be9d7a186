#pragma once

#include <cstddef>

namespace lanewise::kernels {

/// out[i] = f(a[i], b[i]) for i < count. `out` may be `a` or `b` itself.
struct ElementwiseRun {
  const float* a = nullptr;
  /// Unused by a function of one operand.
  const float* b = nullptr;
  float* out = nullptr;
  size_t count = 0;
  /// A Clip's bounds, or another activation's alpha and beta.
  float first = 0;
  float second = 0;
};

struct ElementwiseFunction {
  void (*run)(const ElementwiseRun&);
  /// Roughly the instructions for one vector.
  int cost;
};

/// Each computes the graph operator of its name.
extern const ElementwiseFunction kAdd, kSub, kMul, kDiv, kMin, kMax, kPRelu, kAbs, kNeg, kFloor, kSqrt, kReciprocal,
    kHardSwish, kExp, kSigmoid, kSilu, kTanh, kErf, kGelu, kGeluTanh, kClip, kHardSigmoid, kElu;

/// What `kClip` runs.
void clip(const ElementwiseRun& run);

}  // namespace lanewise::kernels

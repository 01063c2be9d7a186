#pragma once

#include "kernels/elementwise.h"

namespace lanewise::kernels {

/// Each computes the graph operator of its name.
extern const ElementwiseFunction kAdd, kSub, kMul, kDiv, kMin, kMax, kPRelu, kAbs, kNeg, kFloor, kSqrt, kReciprocal,
    kHardSwish, kExp, kSigmoid, kSilu, kTanh, kErf, kGelu, kGeluTanh, kClip, kHardSigmoid, kElu, kCeil, kRound, kSign,
    kLog, kSoftplus, kPow, kSin, kCos, kTan, kAsin, kAcos, kAtan, kAtan2, kSinh, kCosh, kAsinh, kAcosh, kAtanh;

/// What `kClip` runs.
void clip(const ElementwiseRun& run);

}  // namespace lanewise::kernels

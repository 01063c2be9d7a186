#pragma once

#include "kernels/elementwise.h"

// Moves between floats and quantized integers of 16 bits, as links of a chain.

namespace lanewise::kernels {

/// (stored - second) * first, from int16 and from uint16.
extern const ElementwiseFunction kDequantizeSigned, kDequantizeUnsigned;

/// round(x / first) + second, as a float. A NaN rounds to 0, and ties go to the even number or away from zero.
extern const ElementwiseFunction kRoundSteps, kRoundStepsAway;

/// The low 16 bits of a whole float, once it is clamped to [first, second].
extern const ElementwiseFunction kStoreWords;

}  // namespace lanewise::kernels

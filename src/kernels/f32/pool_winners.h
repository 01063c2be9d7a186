#pragma once

#include <cstdint>

#include "kernels/f32/reduce.h"

namespace lanewise::kernels {

/// `reduce_windows` with `Reducer::kPoolMax`, which also writes, laid out as the maxima, the distance of each from
/// `origin`. Ties go to the first, which also stands for a window without a number.
void find_pool_winners(const WindowReduction& reduction, const float* origin, int64_t* winners);

}  // namespace lanewise::kernels

#pragma once

#include "backends/simd/kernel_request.h"

namespace lanewise {

/// Null unless the MatMul is of float64.
KernelPtr compile_double_matmul(const KernelRequest& request);

}  // namespace lanewise

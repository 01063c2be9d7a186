#pragma once

#include "backends/simd/kernel_request.h"

namespace lanewise {

/// Casts of bool, 8-bit and int32 tensors to float32.
KernelPtr compile_cast(const KernelRequest& request);

/// Comparisons of float32 and int32 tensors.
KernelPtr compile_comparison(const KernelRequest& request);

}  // namespace lanewise

#pragma once

#include "backends/simd/stateless_kernel.h"

// The kernels that sample images and put windows back into them, as kernel_table.cpp names them.

namespace lanewise {

/// For the channels-last forms that `sample_channels_last` makes.
KernelPtr compile_roi_align(const KernelRequest& request);
KernelPtr compile_deformable_convolution(const KernelRequest& request);

/// Each is a `TaskPlanner`.
Task plan_grid_sample(const OpCall& call, int threads);
Task plan_columns_to_image(const OpCall& call, int threads);

}  // namespace lanewise

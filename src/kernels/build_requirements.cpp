#include <xsimd/xsimd.hpp>

static_assert(xsimd::batch<float>::size == 4, "The kernels' tiles and packed weights assume 128-bit vectors.");

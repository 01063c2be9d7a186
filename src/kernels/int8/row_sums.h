#pragma once

#include "kernels/int8/gemm.h"

namespace lanewise::kernels::int8 {

/// Sets `sums` to `factor` times the sum of each row's bytes, each flipped by `flip`. It writes whole fours.
void sum_rows(const GemmRows& rows, uint8_t flip, int32_t factor, int32_t* sums);

}  // namespace lanewise::kernels::int8

#pragma once

#include "kernels/f32/nbit_format.h"

namespace lanewise::kernels {

struct NbitGemmCall {
  /// The same rows, dense in floats and from `round_block_row`.
  const float* reals = nullptr;
  const int32_t* rounded = nullptr;
  RoundedRows layout;
  const std::byte* packed = nullptr;
  size_t first_panel = 0;
  size_t last_panel = 0;
  /// Dense, with `columns` in each row.
  float* out = nullptr;
  size_t columns = 0;
  /// `BlockFormat::unpacked_bytes` of scratch, if any rows are in tiles.
  std::byte* unpacked = nullptr;
};

/// The product of float rows and weights of a few bits. A row's result does not depend on which other rows and panels
/// are computed with it.
void nbit_gemm(const BlockFormat& format, const NbitGemmCall& product);

}  // namespace lanewise::kernels

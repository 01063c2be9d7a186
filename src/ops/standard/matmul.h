#pragma once

#include "ops/op.h"

namespace lanewise {

/// A MatMul as a batch of [rows, depth] x [depth, columns] products. A vector counts as one row or one column.
struct MatMulShape {
  /// The axes before the matrices: those of each operand, and the two broadcast together.
  Shape a_batch;
  Shape b_batch;
  Shape batch;
  int64_t rows = 1;
  int64_t depth = 1;
  int64_t columns = 1;
  /// Whether each matrix of `b` is stored as [columns, depth].
  bool transpose_b = false;
  Shape output;
};

/// Checks that the operands fit. Their dimensions may be unknown.
MatMulShape resolve_matmul(const Attributes& attributes, const Shape& a, const Shape& b);

/// The matrix of an operand that product number `index` of the batch takes. `strides` are its `broadcast_strides`.
size_t source_matrix(size_t index, const Shape& batch, const Shape& strides);

}  // namespace lanewise

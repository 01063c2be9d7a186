#pragma once

#include "graph/constant.h"

namespace lanewise {

/// The float16 constant that `constant` only widens, or null.
ConstantPtr halves_behind(const Constant& constant);

/// The right side of a float MatMul as the file has it, before it was transposed, widened or dequantized.
struct StoredMatrix {
  /// `weights` is a matrix. With `may_be_narrow` false, only transposes are undone.
  static StoredMatrix behind(const ConstantPtr& weights, bool transpose_b, bool may_be_narrow = true);

  /// Whether it is float16 or bytes.
  bool is_narrow() const { return elements->type() != ElementType::kFloat32; }
  size_t depth() const { return static_cast<size_t>(elements->shape()[is_by_column ? 1 : 0]); }
  size_t columns() const { return static_cast<size_t>(elements->shape()[is_by_column ? 0 : 1]); }

  ConstantPtr elements;
  /// Whether it is [columns, depth].
  bool is_by_column = false;
  /// For bytes: one scale, or one for each column.
  Tensor scales;
  int32_t zero_point = 0;
};

}  // namespace lanewise

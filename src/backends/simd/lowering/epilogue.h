#pragma once

#include <optional>

#include "backends/simd/lowering/chain.h"
#include "kernels/int8/elementwise.h"

namespace lanewise {

/// What a layer's kernel does to its result while that is in registers or in the cache, in this order. The operands
/// follow the layer's own inputs.
struct Epilogue {
  /// For floats. Leaf 0 is the layer's result.
  Chain chain;

  /// For bytes: an addition whose first operand is the layer's result, and then a table.
  std::optional<kernels::int8::BinaryRule> residual;
  Tensor table;

  ElementType output_type = ElementType::kFloat32;
};

}  // namespace lanewise

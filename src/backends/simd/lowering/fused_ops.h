#pragma once

#include "ops/op.h"

// The SIMD backend's own float operators. Each carries a `Chain` in its attributes.

namespace lanewise {

/// A fused product's inputs are its own three, then the chain's leaves from 1 on. Leaf 0 is the product.
inline constexpr size_t kGemmInputs = 3;

/// A chain alone. Its inputs are the leaves.
const OpDef& chain_op();

/// The fused form of Conv, ConvTranspose or MatMul; null for any other node.
const OpDef* fused_op_for(const Node& node);

/// The operator that a node applies before its chain: its own, unless it is a fused product.
const OpDef& unfused_op(const Node& node);

/// A fused product's call as its operator would see it, with `product` as the output.
OpCall unfused_call(const OpCall& call, Tensor* const& product);

}  // namespace lanewise

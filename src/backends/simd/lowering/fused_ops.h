#pragma once

#include "ops/op.h"

// The shape rules of nodes with an `Epilogue`.

namespace lanewise {

/// A float layer's inputs are its own three, then the chain's leaves from 1 on.
inline constexpr size_t kGemmInputs = 3;

const OpDef& chain_definition();

/// For a layer, float or integer, that has an epilogue.
const OpDef& fused_definition(OpRef layer);

/// A float layer's call as its operator would see it, with `product` as the output.
OpCall unfused_call(const OpCall& call, Tensor* const& product);

}  // namespace lanewise

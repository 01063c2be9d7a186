#pragma once

#include "graph/graph.h"

namespace lanewise {

/// Turns float operators between Dequantize and Quantize nodes into integer operators, gives integer products the
/// scaling, bias and clamp that follow them, and leaves no DequantizeWeights. It does not enter subgraphs.
/// A fused operator may round a tie the other way, so only ONNX's rounding is fused beyond what is exact.
void fuse_quantized(Graph& graph);

}  // namespace lanewise

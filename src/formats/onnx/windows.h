#pragma once

#include "formats/onnx/source_node.h"

/// ONNX's windows are channels-first, and the graph's are channels-last.
namespace lanewise::onnx {

/// Moves axis 1 to the end. For a convolution's weights too.
Term channels_last(const Term& x, int rank);
Term channels_first(const Term& x, int rank);

/// `strides`, `dilations`, `pads` and `padding`.
Attributes window_attributes(SourceNode& node);
/// The same with `groups`, after checking `kernel_shape` against the weights.
Attributes convolution_attributes(SourceNode& node, const Term& weights);
/// The same with `kernel`, `ceil_mode` and `count_include_pad`.
Attributes pool_attributes(SourceNode& node);
/// The rank of a convolution's operands, from whichever of them or of the attributes tells it.
int convolution_rank(SourceNode& node, const Term& weights);

}  // namespace lanewise::onnx

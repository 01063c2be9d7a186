#pragma once

#include "formats/onnx/source_node.h"

namespace lanewise::onnx {

/// Those of the graph's MatMulNBits.
Attributes block_product_attributes(SourceNode& node);
/// A MatMulNBits whose blocks lie in order, whatever its input `g_idx` says.
Term convert_block_product(SourceNode& node);

}  // namespace lanewise::onnx

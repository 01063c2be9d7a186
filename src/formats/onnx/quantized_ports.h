#pragma once

#include "graph/model.h"

namespace lanewise::onnx {

/// ONNX declares no quantization for a tensor. This gives an integer input the one by which its readers dequantize
/// it, if they agree, and an integer output the one by which it was quantized.
void describe_quantized_ports(Model& model);

}  // namespace lanewise::onnx

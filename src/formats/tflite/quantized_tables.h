#pragma once

#include "base/tensor.h"
#include "formats/tflite/operator.h"

namespace lanewise::tflite {

/// The Lookup table of a unary operator between quantized tensors, with the very results of TFLite's integer kernel.
/// Empty for an operator that has no such kernel.
Tensor unary_table(const Operator& op);

/// The table that brings one input of a CONCATENATION to the output's quantization.
Tensor concatenation_table(const TensorInfo& input, const TensorInfo& output);

/// The table that brings an operand of a comparison to the int32 scale that both share.
Tensor comparison_table(const TensorInfo& input);

}  // namespace lanewise::tflite

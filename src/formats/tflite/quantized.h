#pragma once

#include "formats/tflite/operator.h"

namespace lanewise::tflite {

/// Checks the parameters that the file gives an integer tensor, which has at least one scale. `info` has its name,
/// type and shape.
QuantizationPtr checked_quantization(const TensorInfo& info, std::vector<float> scales,
                                     const std::vector<int64_t>& zero_points, int axis);

/// The float32 numbers that the stored elements of a quantized tensor stand for.
Term dequantize(TermBuilder& builder, Term stored, const TensorInfo& info);
/// The reverse, as the QUANTIZE operator rounds.
Term quantize(TermBuilder& builder, Term real, const TensorInfo& info);

/// Tried first for each builtin operator that has a quantized input or output. Returns false, having set no output,
/// to leave it to its ordinary mapping, which computes on real values or moves stored ones.
bool map_quantized(const Operator& op);

}  // namespace lanewise::tflite

#pragma once

#include <optional>
#include <string>

#include "graph/constant.h"
#include "quant/quantization.h"

namespace lanewise::tflite {

/// A tensor as the file declares it.
struct TensorInfo {
  std::string name;
  /// 4-bit and 2-bit weights are widened to bytes, and bfloat16 ones to float32. A variable's handle is an int64.
  ElementType type = ElementType::kNone;
  /// The shape that the converter saw. For all but constants and the model's inputs it is only a hint.
  Shape shape;
  /// `shape` with `kUnknownDim` for each dynamic dimension.
  Shape signature;
  /// False when an empty `shape` may stand for any rank.
  bool has_rank = true;
  /// Null unless the type is an integer one and the file gives it a scale.
  QuantizationPtr quantization;
  /// Dense, whether or not the file stores it so.
  ConstantPtr constant;
  /// Whether it is state, which an operator updates in place.
  bool is_variable = false;
  /// Whether it is one of TensorFlow's tensor lists, for which `type` and `shape` mean nothing.
  bool is_list = false;
};

}  // namespace lanewise::tflite

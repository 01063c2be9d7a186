#pragma once

#include <cstdint>
#include <span>

#include "quant/requantize.h"

namespace lanewise {

/// The attribute `rule` of DynamicQuantize.
enum class DynamicRule : uint8_t {
  kUnsigned,    ///< ONNX's DynamicQuantizeLinear: uint8, over the range of the values and zero.
  kSymmetric,   ///< TFLite: int8 in [-127, 127], with a zero point of 0.
  kAsymmetric,  ///< TFLite: int8, over the range of the values and zero.
};

/// The quantization that a rule picks for one group of values.
struct DynamicRange {
  DynamicRule rule = DynamicRule::kUnsigned;
  float scale = 1;
  /// TFLite's rules multiply by this; ONNX's divides by `scale`.
  float inverse_scale = 1;
  int32_t zero_point = 0;

  /// `min` <= 0 <= `max` bound the values.
  static DynamicRange of(DynamicRule rule, float min, float max);
  static DynamicRange of(DynamicRule rule, std::span<const float> reals);
  int32_t quantize(float real) const;
};

}  // namespace lanewise

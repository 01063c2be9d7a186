#pragma once

#include "formats/onnx/converters.h"

namespace lanewise::onnx {

/// A tensor's scale and zero point as ONNX gives them: two more inputs, of which either may be left out.
struct Scaling {
  Term scale;
  Term zero_point;
  int64_t axis = 1;
  int64_t block_size = 0;

  /// The inputs at `first` and after it.
  static Scaling at(const SourceNode& node, size_t first, int64_t axis = 1);

  /// The checked numbers for `tensor`, stored as `type`. Null when they come from the run, or are blocked.
  QuantizationPtr known(const Term& tensor, ElementType type) const;
  Term dequantize(const Term& stored) const;
  /// The zero point's type wins over `fallback`.
  Term quantize(const Term& real, DataType fallback) const;
};

}  // namespace lanewise::onnx

#pragma once

#include "formats/tflite/flatbuffer.h"
#include "graph/constant.h"

namespace lanewise::tflite {

/// The dense form of a constant of `shape` whose stored `values` are laid out as the table `sparsity` says.
ConstantPtr densified(const ByteSourcePtr& source, const Table& sparsity, const ConstantPtr& values,
                      const Shape& shape);

}  // namespace lanewise::tflite

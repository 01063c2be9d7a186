#pragma once

#include "formats/tflite/model_file.h"

namespace lanewise::tflite {

/// Checks one entry of a subgraph's tensors. A constant's elements stay in the file until they are asked for.
TensorInfo read_tensor(const ModelFile& file, const Tables& tensors, int64_t index);

}  // namespace lanewise::tflite

#pragma once

#include <string>
#include <vector>

namespace lanewise::fuzz {

/// ONNX files whose inputs are float32 vectors of any length, "x" and perhaps "h", and whose output is "y". Between
/// them they have weights inside and outside the file, a loop, a size that depends on data, and a user's operator.
const std::vector<std::string>& small_models();

}  // namespace lanewise::fuzz

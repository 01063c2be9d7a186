#pragma once

#include <string>
#include <vector>

#include "formats/tflite/model_file.h"

namespace lanewise::tflite {

/// The class names in the ZIP archive that the metadata tools append to a model; empty if there are none.
std::vector<std::string> read_labels(const ModelFile& file);

}  // namespace lanewise::tflite

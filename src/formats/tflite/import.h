#pragma once

#include <string_view>
#include <vector>

#include "formats/import.h"

namespace lanewise::tflite {

/// Reads a FlatBuffer whose bytes 4 to 7 are "TFL3".
Model import_model(const ByteSourcePtr& source, const ImportOptions& options);

/// Every builtin and custom operator that it accepts, as the files spell them.
std::vector<std::string_view> operator_names();

}  // namespace lanewise::tflite

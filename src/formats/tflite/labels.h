#pragma once

#include <string>
#include <vector>

#include "base/byte_source.h"

namespace lanewise::tflite {

/// The class names in the ZIP archive that the metadata tools append to a model; empty if there are none.
/// `declared` is the name that the metadata gives their file, or empty.
std::vector<std::string> read_labels(const ByteSource& source, std::string_view declared);

}  // namespace lanewise::tflite

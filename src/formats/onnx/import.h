#pragma once

#include <string_view>
#include <vector>

#include "formats/import.h"

namespace lanewise::onnx {

Model import_model(const ByteSourcePtr& source, const ImportOptions& options);

/// The operators that are built in, each with its domain unless that is the default one. In no order.
std::vector<std::string_view> operator_names();

}  // namespace lanewise::onnx

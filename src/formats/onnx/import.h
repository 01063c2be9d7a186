#pragma once

#include <string_view>
#include <vector>

#include "formats/import.h"
#include "formats/onnx/proto.h"

namespace lanewise::onnx {

Model import_model(const ByteSourcePtr& source, const ImportOptions& options);
/// The same once the file is read. Its tensors are ranges of `source`.
Model import_parsed_model(const ModelProto& proto, const ByteSourcePtr& source, const ImportOptions& options);

/// The operators that are built in, each with its domain unless that is the default one. In no order.
std::vector<std::string_view> operator_names();

}  // namespace lanewise::onnx

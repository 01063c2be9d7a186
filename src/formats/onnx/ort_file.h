#pragma once

#include "formats/import.h"

namespace lanewise::onnx {

/// An .ort file: ONNX's messages in a FlatBuffer, as ONNX Runtime saves them.
Model import_ort_model(const ByteSourcePtr& source, const ImportOptions& options);

}  // namespace lanewise::onnx

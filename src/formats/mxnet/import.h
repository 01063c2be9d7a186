#pragma once

#include <string_view>
#include <vector>

#include "formats/import.h"

namespace lanewise::mxnet {

/// Reads a symbol file, which is JSON, with the weights in `options.params`.
Model import_model(const ByteSourcePtr& symbol, const ImportOptions& options);

/// Every operator that it accepts, as the files spell them.
std::vector<std::string_view> operator_names();

}  // namespace lanewise::mxnet

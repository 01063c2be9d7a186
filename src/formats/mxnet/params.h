#pragma once

#include <map>
#include <string>

#include "graph/constant.h"

namespace lanewise::mxnet {

/// By name, without the "arg:" or "aux:" in front.
using Params = std::map<std::string, ConstantPtr>;

/// Reads the headers of a `.params` file of any generation. The elements stay in the file until they are asked for.
Params read_params(const ByteSourcePtr& source);

/// The type with MXNet's number `flag`.
ElementType type_with_flag(int64_t flag);

}  // namespace lanewise::mxnet

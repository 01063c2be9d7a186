#pragma once

#include <cstdint>

#include "formats/data_type.h"

namespace lanewise::onnx {

/// From the number that the format gives a type. One that Lanewise lacks is an UNSUPPORTED error.
DataType data_type_of(int64_t code);

}  // namespace lanewise::onnx

#pragma once

#include <cstdint>
#include <span>

#include "formats/json.h"

namespace lanewise::tflite {

/// The value in a FlexBuffer, the form of most custom operators' options. A blob becomes an array of its bytes.
/// Bytes that are no FlexBuffer are a MODEL_INVALID error.
Json parse_flexbuffer(std::span<const uint8_t> bytes);

}  // namespace lanewise::tflite

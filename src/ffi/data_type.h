#pragma once

#include <dlpack/dlpack.h>

#include "base/element_type.h"

namespace lanewise::ffi {

/// An INVALID_ARGUMENT error where the other side has no such type.
DLDataType to_dlpack(ElementType type);
ElementType from_dlpack(DLDataType type);

}  // namespace lanewise::ffi

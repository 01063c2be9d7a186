#pragma once

#include "base/byte_source.h"
#include "ffi/packed_func.h"

namespace lanewise::api {

/// A file that JavaScript holds. `parts` has its `size`, a function `read(offset, length, destination)`, and perhaps
/// `claim(offset, length, change)`, which is told of each range that is reserved (1) or let go of (-1).
ByteSourcePtr function_source(const ffi::MapObject& parts);

}  // namespace lanewise::api

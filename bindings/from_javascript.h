#pragma once

#include "ffi/value.h"
#include "javascript.h"

namespace lanewise::bindings {

/// Gives a plain copy its type code. Tensors, bytes and text are copied into the heap.
ffi::RetValue from_javascript(const val& value);

}  // namespace lanewise::bindings

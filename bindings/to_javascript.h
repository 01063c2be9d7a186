#pragma once

#include "ffi/value.h"
#include "javascript.h"

namespace lanewise::bindings {

/// Integers up to this size are numbers in JavaScript, and larger ones are BigInts.
inline constexpr int64_t kMaxSafeInteger = (int64_t{1} << 53) - 1;

/// Tensors and bytes are copied out. JavaScript gets a share in a function or an object, and must release it.
val to_javascript(const ffi::Value& value);

}  // namespace lanewise::bindings

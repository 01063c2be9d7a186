#pragma once

#include "ffi/registry.h"

namespace lanewise::api {

/// Every function that JavaScript can call, made on first use. docs/api.md lists them.
ffi::Registry& registry();

// Each file of this folder defines its share.
void define_model_functions(ffi::Registry& functions);
void define_picture_functions(ffi::Registry& functions);
void define_platform_functions(ffi::Registry& functions);
void define_session_functions(ffi::Registry& functions);

}  // namespace lanewise::api

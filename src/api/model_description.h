#pragma once

#include <span>

#include "ffi/object.h"
#include "graph/model.h"

namespace lanewise::api {

/// An array of js/session/types.ts's `Port`. A dynamic dimension is its name or "?", and an unknown rank "...".
ffi::ObjectRef describe_ports(std::span<const Port> ports);

/// {format, metadata, labels, signatures}.
ffi::ObjectRef describe_file(const Model& model);

}  // namespace lanewise::api

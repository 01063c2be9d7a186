#pragma once

#include "api/user_operators.h"
#include "base/byte_source.h"
#include "ffi/containers.h"
#include "formats/import.h"
#include "runtime/session.h"

namespace lanewise::api {

/// The load option `backendOptions`, as the bindings make it.
struct BackendOptionsObject final : ffi::Object {
  static constexpr ffi::ObjectType kType{"backend options"};
  explicit BackendOptionsObject(std::vector<BackendOptions> groups) : Object(kType), groups(std::move(groups)) {}
  std::vector<BackendOptions> groups;
};

/// From bytes, or from a map of `size` and `read(offset, length, destination)`, whose last argument is a handle.
ByteSourcePtr to_byte_source(const ffi::PodValue& source);

/// Reads `params`, `openExternal`, `signature`, `dims`, `shapes` and `outputs`, to which it adds those of `state`.
/// The result refers to `operators`.
ImportOptions to_import_options(const ffi::MapObject& options, UserOperators& operators);

/// Reads `threads`, `threadsMayRest`, `backends`, `backendOptions`, `memoryPolicy`, `memoryLimit`, `state` and
/// `beforePacking`.
SessionOptions to_session_options(const ffi::MapObject& options);

}  // namespace lanewise::api

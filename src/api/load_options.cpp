#include "api/load_options.h"

#include <algorithm>

#include "api/function_source.h"
#include "platform/thread_pool.h"

namespace lanewise::api {
namespace {

using ffi::entries_of;
using ffi::PackedFunc;
using ffi::RetValue;

/// A dim is a size, or else the name of a dynamic one.
Port to_declared_input(const std::string& name, const RetValue& dims) {
  Port port{.name = name, .shape = Shape()};
  for (const RetValue& dim : ffi::items_of(dims)) {
    const bool is_dynamic = dim.type_code() == ffi::TypeCode::kString;
    port.shape->push_back(is_dynamic ? kUnknownDim : std::max<int64_t>(dim.as<int64_t>(), kUnknownDim));
    port.dim_names.emplace_back(is_dynamic && dim.as<std::string_view>() != "?" ? dim.as<std::string_view>() : "");
  }
  return port;
}

MemoryPolicy to_memory_policy(std::string_view name) {
  if (name == "normal") return MemoryPolicy::kNormal;
  if (name == "minimize") return MemoryPolicy::kMinimize;
  fail(ErrorCode::kInvalidOption, "the option \"memoryPolicy\" cannot be ", Quoted{name},
       ". Valid values: normal, minimize.");
}

}  // namespace

ByteSourcePtr to_byte_source(const ffi::PodValue& source) {
  if (source.is_object<ffi::MapObject>()) return function_source(*source.ptr<ffi::MapObject>());
  const auto bytes = source.as<ffi::Bytes>();
  return memory_source({bytes.begin(), bytes.end()});
}

ImportOptions to_import_options(const ffi::MapObject& options, UserOperators& operators) {
  ImportOptions parsed;
  if (const RetValue& params = options["params"]; !params.is_null()) parsed.params = to_byte_source(params);
  if (const RetValue& name = options["signature"]; !name.is_null()) parsed.signature = name.as<std::string_view>();
  for (const auto& [name, size] : entries_of(options["dims"])) {
    parsed.dim_overrides.emplace_back(name, size.as<int64_t>());
  }
  for (const auto& [name, dims] : entries_of(options["shapes"])) parsed.shapes.push_back(to_declared_input(name, dims));
  const auto keep_output = [&](const RetValue& given) {
    const auto name = given.as<std::string_view>();
    if (std::ranges::find(parsed.outputs, name) == parsed.outputs.end()) parsed.outputs.emplace_back(name);
  };
  for (const RetValue& name : ffi::items_of(options["outputs"])) keep_output(name);
  if (!parsed.outputs.empty() && options["state"].type_code() != ffi::TypeCode::kString) {
    for (const auto& [input, output] : entries_of(options["state"])) keep_output(output);
  }
  parsed.open_external = [open = options["openExternal"]](std::string_view location) {
    const RetValue source = open.is_null() ? RetValue() : PackedFunc(open)(location);
    return source.is_null() ? nullptr : to_byte_source(source);
  };
  parsed.find_user_op = [&operators](std::string_view name) { return operators.find(name); };
  return parsed;
}

SessionOptions to_session_options(const ffi::MapObject& options) {
  SessionOptions parsed;
  if (const RetValue& threads = options["threads"]; !threads.is_null()) {
    parsed.threads = std::clamp(threads.as<int>(), 1, kMaxThreads);
  }
  if (const RetValue& rest = options["threadsMayRest"]; !rest.is_null()) parsed.threads_may_rest = rest.as<bool>();
  if (const RetValue& tell = options["beforePacking"]; !tell.is_null()) {
    parsed.before_packing = [function = PackedFunc(tell)] { function(); };
  }
  if (const RetValue& policy = options["memoryPolicy"]; !policy.is_null()) {
    parsed.memory_policy = to_memory_policy(policy.as<std::string_view>());
  }
  if (const RetValue& limit = options["memoryLimit"]; !limit.is_null()) parsed.memory->limit = limit.as<int64_t>();
  for (const RetValue& id : ffi::items_of(options["backends"])) parsed.backends.emplace_back(id.as<std::string_view>());
  if (const RetValue& given = options["backendOptions"]; !given.is_null()) {
    parsed.backend_options = given.ptr<BackendOptionsObject>()->groups;
  }
  if (options["state"].type_code() == ffi::TypeCode::kString) return parsed;
  for (const auto& [input, output] : entries_of(options["state"])) {
    parsed.state.emplace_back(input, output.as<std::string_view>());
  }
  return parsed;
}

}  // namespace lanewise::api

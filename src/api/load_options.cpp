#include "api/load_options.h"

#include <algorithm>
#include <climits>

#include "platform/thread_pool.h"

namespace lanewise::api {
namespace {

using ffi::entries_of;
using ffi::PackedFunc;
using ffi::RetValue;
using ffi::TypeCode;

class FunctionSource final : public ByteSource {
 public:
  explicit FunctionSource(const ffi::MapObject& parts) : size_(parts["size"].as<int64_t>()), read_(parts["read"]) {
    if (size_ < 0) fail(ErrorCode::kInvalidArgument, "a file's size must be 0 or more bytes, not ", size_, ".");
  }
  int64_t size() const override { return size_; }

 private:
  void read_unchecked(int64_t offset, size_t length, void* destination) const override {
    read_(offset, length, destination);
  }

  int64_t size_;
  PackedFunc read_;
};

OptionValue to_option_value(std::string_view backend, std::string_view name, const RetValue& value) {
  switch (value.type_code()) {
    case TypeCode::kBool:
      return value.as<bool>();
    case TypeCode::kString:
      return std::string(value.as<std::string_view>());
    case TypeCode::kInt:
      if (const auto real = value.as<double>(); real >= INT_MIN && real <= INT_MAX) return value.as<int>();
      [[fallthrough]];
    case TypeCode::kFloat:
      return static_cast<float>(value.as<double>());
    default:
      fail(ErrorCode::kInvalidOption, "the option ", Quoted{name}, " of the backend ", Quoted{backend},
           " must be a boolean, a number or a string, but its type is ", value.type_name(), ".");
  }
}

BackendOptions to_backend_options(const std::string& backend, const RetValue& given) {
  BackendOptions group{.backend = backend};
  for (const auto& [name, value] : entries_of(given)) {
    if (!value.is_null()) group.options.push_back({name, to_option_value(backend, name, value)});
  }
  return group;
}

MemoryPolicy to_memory_policy(std::string_view name) {
  if (name == "normal") return MemoryPolicy::kNormal;
  if (name == "minimize") return MemoryPolicy::kMinimize;
  fail(ErrorCode::kInvalidOption, "the option \"memoryPolicy\" cannot be ", Quoted{name},
       ". Valid values: normal, minimize.");
}

}  // namespace

ByteSourcePtr to_byte_source(const ffi::PodValue& source) {
  if (source.is_object<ffi::MapObject>()) return std::make_shared<FunctionSource>(*source.ptr<ffi::MapObject>());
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
  if (const RetValue& policy = options["memoryPolicy"]; !policy.is_null()) {
    parsed.memory_policy = to_memory_policy(policy.as<std::string_view>());
  }
  if (const RetValue& limit = options["memoryLimit"]; !limit.is_null()) parsed.memory->limit = limit.as<int64_t>();
  for (const RetValue& id : ffi::items_of(options["backends"])) parsed.backends.emplace_back(id.as<std::string_view>());
  for (const auto& [backend, given] : entries_of(options["backendOptions"])) {
    parsed.backend_options.push_back(to_backend_options(backend, given));
  }
  for (const auto& [input, output] : entries_of(options["state"])) {
    parsed.state.emplace_back(input, output.as<std::string_view>());
  }
  return parsed;
}

}  // namespace lanewise::api

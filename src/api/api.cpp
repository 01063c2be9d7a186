#include "api/api.h"

namespace lanewise::api {
namespace {

using ffi::Args;
using ffi::ArgValue;
using ffi::PackedFunc;
using ffi::RetValue;

RetValue apply(const Args& args) {
  const PackedFunc function(args[0]);
  return function.call_packed(args.values().subspan(1));
}

ffi::Registry make_registry() {
  ffi::Registry functions;
  functions.define("registry.get", [](std::string_view name) { return registry().get(name); });
  functions.define("registry.set", [](std::string_view name, const PackedFunc& function, bool replace) {
    registry().set(name, function, replace);
  });
  functions.define("registry.names",
                   [] { return ffi::make_array(registry().names(), [](const std::string& name) { return name; }); });
  functions.define("value.echo", [](const ArgValue& value) { return RetValue(value); });
  functions.define("value.typeName", [](const ArgValue& value) { return value.type_name(); });
  functions.define("function.apply", apply);
  define_model_functions(functions);
  define_picture_functions(functions);
  define_platform_functions(functions);
  define_session_functions(functions);
  return functions;
}

}  // namespace

ffi::Registry& registry() {
  static ffi::Registry functions = make_registry();
  return functions;
}

}  // namespace lanewise::api

#include "from_javascript.h"

#include <climits>
#include <cmath>

#include "api/load_options.h"
#include "base/error.h"
#include "ffi/packed_func.h"
#include "to_javascript.h"

namespace lanewise::bindings {
namespace {

using ffi::RetValue;
using ffi::Spelling;
using ffi::TypeCode;

RetValue spelt(ffi::Value value, Spelling spelling) {
  value.spelling = spelling;
  return RetValue(value);
}

class JavaScriptFunction final : public ffi::FunctionObject {
 public:
  explicit JavaScriptFunction(const val& callback)
      : FunctionObject(read_text(callback["name"])), function_(callback["call"]) {}
  const void* foreign() const override { return &function_; }

  RetValue call(const ffi::Args& args) override {
    const JavaScript& js = javascript();
    val parts = val::array();
    js.set_item(parts, 0, function_);
    for (size_t i = 0; i < args.size(); ++i) js.set_item(parts, i + 1, to_javascript(args.values()[i]));
    const val outcome = js.invoke(parts);
    if (outcome.isString()) fail(ErrorCode::kCallback, read_text(outcome));
    return from_javascript(js.item(outcome, 0));
  }

 private:
  val function_;
};

/// Calls `visit(key, value)` for each property.
template <class Visit>
void for_each_property(const val& object, Visit visit) {
  const JavaScript& js = javascript();
  const val keys = js.object_class.call<val>("keys", object);
  for (size_t i = 0, count = js.length_of(keys); i < count; ++i) {
    const val key = js.item(keys, i);
    visit(read_text(key), object[key]);
  }
}

bool is_safe_integer(double number) {
  return std::abs(number) <= static_cast<double>(kMaxSafeInteger) && std::trunc(number) == number &&
         !(number == 0 && std::signbit(number));
}

RetValue read_number(double number) {
  return is_safe_integer(number) ? RetValue(static_cast<int64_t>(number)) : RetValue(number);
}

RetValue read_bigint(const val& value) {
  if (value > val(int64_t{INT64_MAX})) return value.as<uint64_t>();
  return spelt(value.as<int64_t>(), Spelling::kBigInt);
}

ElementType read_element_type(const val& name) {
  const std::vector<val>& names = javascript().type_names;
  for (size_t type = 1; type < names.size(); ++type) {
    if (names[type].strictlyEquals(name)) return static_cast<ElementType>(type);
  }
  fail(ErrorCode::kInternal, "JavaScript has the element type ", Quoted{read_text(name)}, ", which C++ lacks.");
}

void copy_elements(const val& tensor, void* destination, size_t bytes) {
  if (!javascript().copy_in(tensor, address_of(destination), static_cast<double>(bytes)).isTrue()) {
    fail(ErrorCode::kInvalidArgument, "an array was detached or resized while it was being passed to WebAssembly.");
  }
}

RetValue read_strings(const Shape& shape, const val& data) {
  std::vector<std::string> strings(static_cast<size_t>(shape.count()));
  for (size_t i = 0; i < strings.size(); ++i) strings[i] = read_text(javascript().item(data, i));
  return ffi::make_object<ffi::TensorObject>(Tensor::zeros(ElementType::kString, shape), std::move(strings));
}

RetValue read_tensor(const val& value) {
  const JavaScript& js = javascript();
  const ElementType type = read_element_type(value[js.type]);
  const val dims = value[js.dims];
  Shape shape;
  for (val dim; !(dim = js.item(dims, shape.rank())).isUndefined();)
    shape.push_back(static_cast<int64_t>(dim.as<double>()));
  const auto bytes = static_cast<size_t>(checked_byte_size(type, shape));
  if (type == ElementType::kString) return read_strings(shape, value[js.data]);

  const bool is_bare = shape.rank() == 1 && value.instanceof(js.bare_array_class);
  if (is_bare && type == ElementType::kUint8) {
    std::string content(bytes, '\0');
    copy_elements(value, content.data(), bytes);
    return RetValue::owning(TypeCode::kBytes, std::move(content));
  }
  Tensor tensor = Tensor::allocate(type, shape);
  copy_elements(value, tensor.data, bytes);
  return spelt(ffi::make_tensor(std::move(tensor)), is_bare ? Spelling::kTypedArray : Spelling::kUsual);
}

RetValue read_array(const val& array) {
  std::vector<RetValue> items(javascript().length_of(array));
  for (size_t i = 0; i < items.size(); ++i) items[i] = from_javascript(javascript().item(array, i));
  return ffi::make_array(std::move(items));
}

RetValue read_map(const val& object) {
  std::vector<ffi::MapObject::Entry> entries;
  for_each_property(
      object, [&](std::string key, const val& value) { entries.emplace_back(std::move(key), from_javascript(value)); });
  return ffi::make_object<ffi::MapObject>(std::move(entries));
}

OptionValue read_option(std::string_view backend, std::string_view name, const val& value) {
  if (value.isTrue() || value.isFalse()) return value.isTrue();
  if (value.isString()) return read_text(value);
  if (!value.isNumber()) {
    fail(ErrorCode::kInvalidOption, "the option ", Quoted{name}, " of the backend ", Quoted{backend},
         " must be a boolean, a number or a string, but its type is ", from_javascript(value).type_name(), ".");
  }
  const auto number = value.as<double>();
  if (is_safe_integer(number) && number >= INT_MIN && number <= INT_MAX) return static_cast<int>(number);
  return static_cast<float>(number);
}

RetValue read_backend_options(const val& by_backend) {
  std::vector<BackendOptions> groups;
  for_each_property(by_backend, [&](std::string backend, const val& options) {
    BackendOptions& group = groups.emplace_back(std::move(backend));
    for_each_property(options, [&](const std::string& name, const val& value) {
      if (value.isUndefined() || value.isNull()) return;
      group.options.push_back({name, read_option(group.backend, name, value)});
    });
  });
  return ffi::make_object<api::BackendOptionsObject>(std::move(groups));
}

}  // namespace

RetValue from_javascript(const val& value) {
  if (value.isUndefined()) return spelt({}, Spelling::kUndefined);
  if (value.isNull()) return {};
  if (value.isTrue() || value.isFalse()) return value.isTrue();
  // Each of the other tests is a call into JavaScript, so those that every run needs come first.
  const JavaScript& js = javascript();
  if (value.instanceof(js.tensor_class)) return read_tensor(value);
  if (value.instanceof(js.array_class)) return read_array(value);
  if (value.instanceof(js.reference_class))
    return ffi::ObjectRef(pointer_at<ffi::Object>(value[js.address].as<double>()));
  if (value.isNumber()) return read_number(value.as<double>());
  if (value.isString()) return RetValue::owning(TypeCode::kString, read_text(value));
  if (value.instanceof(js.callback_class)) return ffi::make_object<JavaScriptFunction>(value);
  if (value.instanceof(js.handle_class)) return pointer_at<void>(value[js.address].as<double>());
  if (value.instanceof(js.backend_options_class)) return read_backend_options(value["byBackend"]);
  return value.instanceof(js.object_class) ? read_map(value) : read_bigint(value);
}

}  // namespace lanewise::bindings

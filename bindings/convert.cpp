#include "convert.h"

#include <string>
#include <vector>

#include "base/error.h"
#include "ffi/data_type.h"
#include "ffi/packed_func.h"

namespace lanewise::bindings {
namespace {

using ffi::RetValue;
using ffi::Spelling;
using ffi::TypeCode;

constexpr int64_t kMaxSafeInteger = (int64_t{1} << 53) - 1;

/// Looked up once: a lookup by name costs more than the call.
struct Helpers {
  val copy_in;
  val copy_text;
  val read_text;
  val copy_out;
  val make_tensor;
  val make_map;
  val make_handle;
  val wrap;
  val invoke;
  val fail;
};

Helpers& helpers() {
  static auto* const functions = new Helpers;
  return *functions;
}

// Embind's own conversions of strings ignore a failed allocation, and read on past a cut-off character.
val make_string(std::string_view text) {
  return helpers().read_text(address_of(text.data()), static_cast<double>(text.size()));
}

void copy_in(ElementType type, void* destination, size_t bytes, const val& data) {
  if (!helpers().copy_in(static_cast<int>(type), address_of(destination), static_cast<double>(bytes), data).isTrue()) {
    fail(ErrorCode::kInvalidArgument, "an array was detached or resized while it was being passed to WebAssembly.");
  }
}

class JavaScriptFunction final : public ffi::FunctionObject {
 public:
  JavaScriptFunction(std::string_view name, val function) : FunctionObject(name), function_(std::move(function)) {}
  const void* foreign() const override { return &function_; }

  RetValue call(const ffi::Args& args) override {
    val parts = val::array();
    parts.set(size_t{0}, function_);
    for (size_t i = 0; i < args.size(); ++i) parts.set(i + 1, to_javascript(args.values()[i]));
    const val outcome = helpers().invoke(parts);
    TapeReader reader(outcome);
    if (!reader.read_value().as<bool>()) fail(ErrorCode::kCallback, reader.read_value().as<std::string_view>());
    return reader.read_value();
  }

 private:
  val function_;
};

RetValue spelt(ffi::Value value, Spelling spelling) {
  value.spelling = spelling;
  return RetValue(value);
}

val integer_to_javascript(const ffi::Value& value) {
  if (value.spelling == Spelling::kUnsignedBigInt) return val(static_cast<uint64_t>(value.integer));
  const bool is_safe = value.integer >= -kMaxSafeInteger && value.integer <= kMaxSafeInteger;
  return is_safe && value.spelling == Spelling::kUsual ? val(static_cast<double>(value.integer)) : val(value.integer);
}

val tensor_to_javascript(const Tensor& tensor, Spelling spelling) {
  if (size_of(tensor.type) == 0) fail(ErrorCode::kUnsupported, "a ", tensor.type, " cannot be passed to JavaScript.");
  const auto type = static_cast<int>(tensor.type);
  const auto bytes = static_cast<double>(tensor.bytes());
  if (spelling == Spelling::kTypedArray) return helpers().copy_out(type, address_of(tensor.data), bytes);
  return helpers().make_tensor(type, address_of(tensor.data), bytes, address_of(tensor.shape.begin()), tensor.rank());
}

val array_to_javascript(const ffi::ArrayObject& array) {
  val items = val::array();
  for (size_t i = 0; i < array.items.size(); ++i) items.set(i, to_javascript(array.items[i].value()));
  return items;
}

val map_to_javascript(const ffi::MapObject& map) {
  val keys_and_values = val::array();
  size_t next = 0;
  for (const auto& [key, value] : map.entries) {
    keys_and_values.set(next++, make_string(key));
    keys_and_values.set(next++, to_javascript(value.value()));
  }
  return helpers().make_map(keys_and_values);
}

val share_with_javascript(ffi::Object& object, std::string_view name) {
  val wrapper = helpers().wrap(address_of(&object), make_string(name), object.type().code == TypeCode::kFunction);
  object.retain();
  return wrapper;
}

val function_to_javascript(ffi::FunctionObject& function) {
  if (const void* original = function.foreign()) return *static_cast<const val*>(original);
  return share_with_javascript(function, function.name());
}

}  // namespace

void set_helpers(const val& given) {
  helpers() = {.copy_in = given["copyIn"],
               .copy_text = given["copyText"],
               .read_text = given["readText"],
               .copy_out = given["copyOut"],
               .make_tensor = given["makeTensor"],
               .make_map = given["makeMap"],
               .make_handle = given["makeHandle"],
               .wrap = given["wrap"],
               .invoke = given["invoke"],
               .fail = given["fail"]};
}

void report_failure(std::string_view code, std::string_view message) {
  helpers().fail(make_string(code), make_string(message));
}

TapeReader::TapeReader(const val& tape) : tape_(tape) {
  numbers_.resize(static_cast<size_t>(next().as<double>()));
  copy_in(ElementType::kFloat64, numbers_.data(), numbers_.size() * sizeof(double), next());
}

RetValue TapeReader::read_value() {
  switch (static_cast<TypeCode>(read_count())) {
    case TypeCode::kNull:
      return spelt({}, static_cast<Spelling>(read_count()));
    case TypeCode::kBool:
      return read_count() != 0;
    case TypeCode::kInt:
      return read_integer();
    case TypeCode::kFloat:
      return read_number();
    case TypeCode::kString:
      return RetValue::owning(TypeCode::kString, read_text());
    case TypeCode::kBytes:
      return read_bytes();
    case TypeCode::kHandle:
      return pointer_at<void>(read_number());
    case TypeCode::kTensor:
      return read_tensor();
    case TypeCode::kArray:
      return read_array();
    case TypeCode::kMap:
      return read_map();
    case TypeCode::kFunction: {
      const std::string name = read_text();
      return ffi::make_object<JavaScriptFunction>(name, next());
    }
    default:
      return ffi::ObjectRef(pointer_at<ffi::Object>(read_number()));
  }
}

// Not Embind's own conversion, which ignores a failed allocation, and whose clean-up webpack's minifier breaks.
std::string TapeReader::read_text() {
  std::string text(read_count(), '\0');
  helpers().copy_text(address_of(text.data()), next());
  return text;
}

RetValue TapeReader::read_integer() {
  const auto spelling = static_cast<Spelling>(read_count());
  return spelt(spelling == Spelling::kUsual ? static_cast<int64_t>(read_number()) : next().as<int64_t>(), spelling);
}

RetValue TapeReader::read_bytes() {
  const auto size = static_cast<int64_t>(read_number());
  std::string bytes(static_cast<size_t>(checked_byte_size(ElementType::kUint8, {size})), '\0');
  copy_in(ElementType::kUint8, bytes.data(), bytes.size(), next());
  return RetValue::owning(TypeCode::kBytes, std::move(bytes));
}

RetValue TapeReader::read_tensor() {
  const auto spelling = static_cast<Spelling>(read_count());
  const auto type = static_cast<ElementType>(read_count());
  Shape shape = Shape::filled(read_count(), 0);
  for (int64_t& dim : shape) dim = static_cast<int64_t>(read_number());
  Tensor tensor = Tensor::allocate(type, shape);
  copy_in(type, tensor.data, tensor.bytes(), next());
  return spelt(ffi::make_tensor(std::move(tensor)), spelling);
}

RetValue TapeReader::read_array() {
  std::vector<RetValue> items(read_count());
  for (RetValue& item : items) item = read_value();
  return ffi::make_array(std::move(items));
}

RetValue TapeReader::read_map() {
  std::vector<ffi::MapObject::Entry> entries(read_count());
  for (auto& [key, value] : entries) {
    key = read_text();
    value = read_value();
  }
  return ffi::make_object<ffi::MapObject>(std::move(entries));
}

val to_javascript(const ffi::Value& value) {
  switch (value.code) {
    case TypeCode::kNull:
      return value.spelling == Spelling::kUndefined ? val::undefined() : val::null();
    case TypeCode::kBool:
      return val(value.integer != 0);
    case TypeCode::kInt:
      return integer_to_javascript(value);
    case TypeCode::kFloat:
      return val(value.real);
    case TypeCode::kString:
      return make_string({value.range.data, value.range.size});
    case TypeCode::kBytes:
      return helpers().copy_out(static_cast<int>(ElementType::kUint8), address_of(value.range.data),
                                static_cast<double>(value.range.size));
    case TypeCode::kHandle:
      return helpers().make_handle(address_of(value.handle));
    case TypeCode::kDataType:
      return make_string(name_of(ffi::from_dlpack(value.data_type)));
    case TypeCode::kTensor:
      return tensor_to_javascript(static_cast<ffi::TensorObject*>(value.object)->tensor, value.spelling);
    case TypeCode::kArray:
      return array_to_javascript(*static_cast<ffi::ArrayObject*>(value.object));
    case TypeCode::kMap:
      return map_to_javascript(*static_cast<ffi::MapObject*>(value.object));
    case TypeCode::kFunction:
      return function_to_javascript(*static_cast<ffi::FunctionObject*>(value.object));
    default:
      return share_with_javascript(*value.object, value.object->type().name);
  }
}

}  // namespace lanewise::bindings

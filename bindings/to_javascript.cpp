#include "to_javascript.h"

#include "base/error.h"
#include "ffi/data_type.h"
#include "ffi/packed_func.h"

namespace lanewise::bindings {
namespace {

using ffi::Spelling;
using ffi::TypeCode;

template <class Items, class Convert>
val array_of(const Items& items, Convert convert) {
  val array = val::array();
  size_t index = 0;
  for (const auto& item : items) javascript().set_item(array, index++, convert(item));
  return array;
}

val make_integer(const ffi::Value& value) {
  if (value.spelling == Spelling::kUnsignedBigInt) return val(static_cast<uint64_t>(value.integer));
  const bool is_safe = value.integer >= -kMaxSafeInteger && value.integer <= kMaxSafeInteger;
  return is_safe && value.spelling == Spelling::kUsual ? val(static_cast<double>(value.integer)) : val(value.integer);
}

val make_typed_array(ElementType type, const void* data, size_t bytes) {
  return javascript().copy_out(javascript().name_of(type), address_of(data), static_cast<double>(bytes));
}

val make_tensor(const ffi::TensorObject& object, Spelling spelling) {
  const JavaScript& js = javascript();
  const Tensor& tensor = object.tensor;
  if (size_of(tensor.type) == 0) fail(ErrorCode::kUnsupported, "a ", tensor.type, " cannot be passed to JavaScript.");
  if (tensor.type == ElementType::kString) {
    return js.tensor_class.new_(js.name_of(tensor.type), array_of(object.strings, make_text),
                                array_of(tensor.shape, [](int64_t dim) { return val(static_cast<double>(dim)); }));
  }
  if (spelling == Spelling::kTypedArray) return make_typed_array(tensor.type, tensor.data, tensor.bytes());
  return js.make_tensor(js.name_of(tensor.type), address_of(tensor.data), static_cast<double>(tensor.bytes()),
                        address_of(tensor.shape.begin()), tensor.rank());
}

/// By way of its entries, because assigning to the key `__proto__` would set the prototype.
val make_object(const ffi::MapObject& map) {
  const val entries = array_of(map.entries, [](const ffi::MapObject::Entry& entry) {
    const val pair[] = {make_text(entry.first), to_javascript(entry.second.value())};
    return array_of(pair, [](const val& part) { return part; });
  });
  return javascript().object_class.call<val>("fromEntries", entries);
}

val share(ffi::Object& object, std::string_view name) {
  val wrapper = javascript().wrap(address_of(&object), make_text(name), object.type().code == TypeCode::kFunction);
  object.retain();
  return wrapper;
}

val make_function(ffi::FunctionObject& function) {
  if (const void* original = function.foreign()) return *static_cast<const val*>(original);
  return share(function, function.name());
}

}  // namespace

val to_javascript(const ffi::Value& value) {
  switch (value.code) {
    case TypeCode::kNull:
      return value.spelling == Spelling::kUndefined ? val::undefined() : val::null();
    case TypeCode::kBool:
      return val(value.integer != 0);
    case TypeCode::kInt:
      return make_integer(value);
    case TypeCode::kFloat:
      return val(value.real);
    case TypeCode::kString:
      return make_text({value.range.data, value.range.size});
    case TypeCode::kBytes:
      return make_typed_array(ElementType::kUint8, value.range.data, value.range.size);
    case TypeCode::kHandle:
      return javascript().handle_class.new_(address_of(value.handle));
    case TypeCode::kDataType:
      return javascript().name_of(ffi::from_dlpack(value.data_type));
    case TypeCode::kTensor:
      return make_tensor(*static_cast<ffi::TensorObject*>(value.object), value.spelling);
    case TypeCode::kArray:
      return array_of(static_cast<ffi::ArrayObject*>(value.object)->items,
                      [](const ffi::RetValue& item) { return to_javascript(item.value()); });
    case TypeCode::kMap:
      return make_object(*static_cast<ffi::MapObject*>(value.object));
    case TypeCode::kFunction:
      return make_function(*static_cast<ffi::FunctionObject*>(value.object));
    default:
      return share(*value.object, value.object->type().name);
  }
}

}  // namespace lanewise::bindings

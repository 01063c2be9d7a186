#include "ffi/value.h"

#include <climits>
#include <iterator>

#include "base/error.h"
#include "ffi/data_type.h"

namespace lanewise::ffi {
namespace {

struct StringObject final : Object {
  static constexpr ObjectType kType{"string", TypeCode::kString};
  explicit StringObject(std::string content) : Object(kType), content(std::move(content)) {}
  std::string content;
};

void give_ownership(Value& value, std::string content) {
  auto* owner = new StringObject(std::move(content));
  value.range = {owner->content.data(), owner->content.size()};
  value.object = owner;
}

}  // namespace

std::string_view name_of(TypeCode code) {
  static constexpr std::string_view kNames[] = {"null",  "bool",     "int64",     "float64", "string",
                                                "bytes", "handle",   "data type", "tensor",  "array",
                                                "map",   "function", "object"};
  static_assert(std::size(kNames) == static_cast<size_t>(TypeCode::kObject) + 1);
  return kNames[static_cast<size_t>(code)];
}

Value::Value(ElementType value) : Value(to_dlpack(value)) {}

std::string_view PodValue::type_name() const {
  return value_.code == TypeCode::kObject ? value_.object->type().name : name_of(value_.code);
}

PodValue::operator double() const {
  if (value_.code == TypeCode::kInt) {
    return value_.spelling == Spelling::kUnsignedBigInt ? static_cast<double>(static_cast<uint64_t>(value_.integer))
                                                        : static_cast<double>(value_.integer);
  }
  expect(TypeCode::kFloat);
  return value_.real;
}

PodValue::operator int64_t() const {
  expect(TypeCode::kInt);
  if (value_.spelling == Spelling::kUnsignedBigInt) out_of_range("int64");
  return value_.integer;
}

PodValue::operator uint64_t() const {
  expect(TypeCode::kInt);
  if (value_.integer < 0 && value_.spelling != Spelling::kUnsignedBigInt) out_of_range("uint64");
  return static_cast<uint64_t>(value_.integer);
}

PodValue::operator int() const {
  const auto wide = as<int64_t>();
  if (wide < INT_MIN || wide > INT_MAX) out_of_range("int32");
  return static_cast<int>(wide);
}

PodValue::operator bool() const {
  expect(TypeCode::kBool);
  return value_.integer != 0;
}

PodValue::operator void*() const {
  if (is_null()) return nullptr;
  expect(TypeCode::kHandle);
  return value_.handle;
}

PodValue::operator ObjectRef() const {
  if (is_null()) return {};
  if (value_.code < TypeCode::kTensor) mismatch("object");
  return ObjectRef(value_.object);
}

PodValue::operator std::string_view() const {
  expect(TypeCode::kString);
  return {value_.range.data, value_.range.size};
}

PodValue::operator Bytes() const {
  expect(TypeCode::kBytes);
  return {reinterpret_cast<const uint8_t*>(value_.range.data), value_.range.size};
}

PodValue::operator DLDataType() const {
  if (value_.code == TypeCode::kString) {
    const auto name = as<std::string_view>();
    const std::optional<ElementType> type = element_type_named(name);
    if (!type) refuse(text(Quoted{name}, " is not the name of a data type"));
    return to_dlpack(*type);
  }
  expect(TypeCode::kDataType);
  return value_.data_type;
}

PodValue::operator ElementType() const { return from_dlpack(as<DLDataType>()); }

void PodValue::expect(TypeCode code) const {
  if (value_.code != code) mismatch(name_of(code));
}

void PodValue::mismatch(std::string_view expected) const {
  refuse(text("expected ", expected, ", but got ", type_name()));
}

void PodValue::out_of_range(std::string_view type) const {
  const TextPart number = value_.spelling == Spelling::kUnsignedBigInt ? TextPart(static_cast<uint64_t>(value_.integer))
                                                                       : TextPart(value_.integer);
  refuse(text(number, " is out of the range of ", type));
}

void PodValue::refuse(std::string_view problem) const {
  if (!function_) fail(ErrorCode::kInvalidArgument, problem, ".");
  fail(ErrorCode::kInvalidArgument, "function ", Quoted{*function_}, ", argument ", position_, ": ", problem, ".");
}

RetValue::RetValue(const Value& value) : PodValue(value) {
  if (!value_.object && (value_.code == TypeCode::kString || value_.code == TypeCode::kBytes)) {
    give_ownership(value_, std::string(std::string_view(value.range.data, value.range.size)));
  }
  if (value_.object) value_.object->retain();
}

RetValue::~RetValue() {
  if (value_.object) value_.object->release();
}

RetValue RetValue::owning(TypeCode code, std::string content) {
  Value value;
  value.code = code;
  give_ownership(value, std::move(content));
  return RetValue(value);
}

}  // namespace lanewise::ffi

#pragma once

#include <dlpack/dlpack.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/element_type.h"
#include "ffi/object.h"

namespace lanewise::ffi {

using Bytes = std::span<const uint8_t>;

/// The name that messages use: "int64", "string", "tensor".
std::string_view name_of(TypeCode code);

/// JavaScript spells some types in two ways. This records which, so that a value comes back as it went in.
enum class Spelling : uint8_t {
  kUsual,
  kUndefined,       ///< A null that is `undefined`.
  kBigInt,          ///< An integer that is a BigInt, however small.
  kUnsignedBigInt,  ///< An integer of 2^63 or more: its bits are to be read as unsigned.
  kTypedArray,      ///< A one-dimensional tensor that is a bare typed array.
};

/// The unit of the calling convention: a union and its type code. It owns nothing. Its constructors are the one
/// place that says how a C++ value is packed.
struct Value {
  struct Range {
    const char* data;
    size_t size;
  };

  Value() = default;
  Value(std::nullptr_t) {}
  Value(bool value) : code(TypeCode::kBool), integer(value) {}
  template <std::integral T>
  Value(T value) : code(TypeCode::kInt), integer(static_cast<int64_t>(value)) {
    if (std::is_unsigned_v<T> && integer < 0) spelling = Spelling::kUnsignedBigInt;
  }
  Value(double value) : code(TypeCode::kFloat), real(value) {}
  Value(std::string_view value) : code(TypeCode::kString), range{value.data(), value.size()} {}
  Value(const char* value) : Value(std::string_view(value)) {}
  Value(const std::string& value) : Value(std::string_view(value)) {}
  Value(Bytes value) : code(TypeCode::kBytes), range{reinterpret_cast<const char*>(value.data()), value.size()} {}
  Value(void* value) : code(TypeCode::kHandle), handle(value) {}
  Value(DLDataType value) : code(TypeCode::kDataType), data_type(value) {}
  Value(ElementType value);
  Value(const ObjectRef& value) : code(value ? value.get()->type().code : TypeCode::kNull), object(value.get()) {}
  /// Any other pointer would silently become a bool.
  Value(const void*) = delete;

  TypeCode code = TypeCode::kNull;
  Spelling spelling = Spelling::kUsual;
  union {
    int64_t integer = 0;
    double real;
    Range range;
    void* handle;
    DLDataType data_type;
  };
  /// The tensor, array, map, function or object; for a string or bytes, what owns `range`, if anything does.
  Object* object = nullptr;
};

/// Checked conversions from a `Value`. A mismatch is an INVALID_ARGUMENT error that names both types.
class PodValue {
 public:
  TypeCode type_code() const { return value_.code; }
  bool is_null() const { return value_.code == TypeCode::kNull; }
  const Value& value() const { return value_; }
  /// The type code's name, or the class's for an object.
  std::string_view type_name() const;

  /// From an integer too.
  operator double() const;
  operator int64_t() const;
  operator uint64_t() const;
  operator int() const;
  operator bool() const;
  /// Null gives a null pointer, and a null reference.
  operator void*() const;
  operator ObjectRef() const;
  operator std::string_view() const;
  operator Bytes() const;
  /// From a type's name too.
  operator DLDataType() const;
  operator ElementType() const;

  template <class T>
  T as() const {
    return operator T();
  }
  template <class T>
  bool is_object() const {
    return value_.object && &value_.object->type() == &T::kType;
  }
  /// The object, which must be a `T`.
  template <class T>
  T* ptr() const {
    if (!is_object<T>()) mismatch(T::kType.name);
    return static_cast<T*>(value_.object);
  }

 protected:
  PodValue() = default;
  explicit PodValue(const Value& value, const std::string* function = nullptr, size_t position = 0)
      : value_(value), function_(function), position_(position) {}
  Value value_;

 private:
  void expect(TypeCode code) const;
  [[noreturn]] void mismatch(std::string_view expected) const;
  [[noreturn]] void out_of_range(std::string_view type) const;
  [[noreturn]] void refuse(std::string_view problem) const;

  const std::string* function_ = nullptr;
  size_t position_ = 0;
};

/// A borrowed argument, valid during its call. Its errors name the function and its position, counted from 1.
class ArgValue : public PodValue {
 public:
  ArgValue(const Value& value, const std::string& function, size_t index) : PodValue(value, &function, index + 1) {}
};

/// A value that owns what it refers to: a result, or an item of a container.
class RetValue : public PodValue {
 public:
  RetValue() = default;
  /// Shares an object, and copies a borrowed string or bytes.
  explicit RetValue(const Value& value);
  template <class T>
    requires(std::convertible_to<const T&, Value> && !std::derived_from<T, PodValue>)
  RetValue(const T& value) : RetValue(Value(value)) {}
  RetValue(const ArgValue& argument) : RetValue(argument.value()) {}
  RetValue(const RetValue& other) : RetValue(other.value_) {}
  RetValue(RetValue&& other) noexcept : PodValue(std::exchange(other.value_, Value())) {}
  RetValue& operator=(RetValue other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~RetValue();

  /// A string or bytes that takes `content` over without a copy.
  static RetValue owning(TypeCode code, std::string content);
};

}  // namespace lanewise::ffi

#pragma once

#include <concepts>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/tensor.h"
#include "quant/quantization.h"

namespace lanewise {

using Ints = std::span<const int64_t>;

/// What every attribute's key has, whatever its type. Keys are constants, and are told apart by their addresses.
struct AttributeKey {
  enum class Kind : uint8_t { kInt, kReal, kText, kInts, kTensor, kQuantization };

  /// For messages. Where ONNX has the attribute, it is ONNX's name, by which that importer copies it.
  const char* name;
  Kind kind;
  bool has_default = false;
  /// For an enum that files give as text: the name of each value in turn, with a comma and a space between them.
  const char* choices = nullptr;
  union {
    int64_t default_integer;
    double default_real;
  };
};

/// An attribute of type `T`: int64_t, bool, an enum, double, string_view, `Ints`, `Tensor` or `QuantizationPtr`.
/// Reading one that is absent and has no default is a MODEL_INVALID error; lists and texts are then empty.
template <class T>
struct Key : AttributeKey {
  consteval explicit Key(const char* name) : AttributeKey{name, kind_of(), false, nullptr, {}} {}
  consteval Key(const char* name, T fallback, const char* choices = nullptr)
      : AttributeKey{name, kind_of(), true, choices, {}} {
    if constexpr (std::same_as<T, double>) {
      default_real = fallback;
    } else {
      default_integer = static_cast<int64_t>(fallback);
    }
  }

 private:
  static consteval Kind kind_of() {
    if (std::same_as<T, double>) return Kind::kReal;
    if (std::same_as<T, std::string_view>) return Kind::kText;
    if (std::same_as<T, Ints>) return Kind::kInts;
    if (std::same_as<T, Tensor>) return Kind::kTensor;
    return std::same_as<T, QuantizationPtr> ? Kind::kQuantization : Kind::kInt;
  }
};

/// A key and its value on their way into `Attributes`. It only borrows, so that building a node costs little code.
class Attribute {
 public:
  template <std::integral T, std::integral Value>
  Attribute(const Key<T>& key, Value value) : key_(&key), integer_(static_cast<int64_t>(value)) {}
  template <class Enum>
    requires std::is_enum_v<Enum>
  Attribute(const Key<Enum>& key, Enum value) : key_(&key), integer_(static_cast<int64_t>(value)) {}
  template <class Value>
    requires std::is_arithmetic_v<Value>
  Attribute(const Key<double>& key, Value value) : key_(&key), real_(static_cast<double>(value)) {}
  Attribute(const Key<std::string_view>& key, std::string_view value) : Attribute(key, value.data(), value.size()) {}
  Attribute(const Key<Ints>& key, Ints list) : Attribute(key, list.data(), list.size()) {}
  Attribute(const Key<Ints>& key, const Shape& list) : Attribute(key, list.span()) {}
  Attribute(const Key<Tensor>& key, const Tensor& value) : Attribute(key, &value, 0) {}
  Attribute(const Key<QuantizationPtr>& key, const QuantizationPtr& value) : Attribute(key, &value, 0) {}

  /// For code that learns a key's type only from its `kind`, which must be `kInt`.
  static Attribute of_integer(const AttributeKey& key, int64_t value) {
    Attribute attribute(key, nullptr, 0);
    attribute.integer_ = value;
    return attribute;
  }

 private:
  friend class Attributes;
  Attribute(const AttributeKey& key, const void* pointer, size_t size) : key_(&key), size_(size), pointer_(pointer) {}

  const AttributeKey* key_;
  size_t size_ = 0;
  union {
    int64_t integer_;
    double real_;
    const void* pointer_;
  };
};

/// A node's settings. The keys are in the namespace `attr`, beside the operators that take them.
class Attributes {
 public:
  struct Entry {
    const AttributeKey* key;
    std::variant<int64_t, double, std::string, std::vector<int64_t>, Tensor, QuantizationPtr> value;
  };

  Attributes();
  Attributes(std::initializer_list<Attribute> attributes);
  Attributes(const Attributes&);
  Attributes(Attributes&&) noexcept;
  Attributes& operator=(const Attributes&);
  Attributes& operator=(Attributes&&) noexcept;
  ~Attributes();

  /// Adds the attribute, or replaces the one with that key.
  void set(const Attribute& attribute);
  bool has(const AttributeKey& key) const { return find(key) != nullptr; }
  std::span<const Entry> entries() const { return entries_; }

  template <class T>
    requires std::integral<T> || std::is_enum_v<T>
  T operator[](const Key<T>& key) const {
    return static_cast<T>(integer(key));
  }
  double operator[](const Key<double>& key) const;
  std::string_view operator[](const Key<std::string_view>& key) const;
  Ints operator[](const Key<Ints>& key) const;
  const Tensor& operator[](const Key<Tensor>& key) const;
  const QuantizationPtr& operator[](const Key<QuantizationPtr>& key) const;

 private:
  const Entry* find(const AttributeKey& key) const;
  /// Null when the key's default stands in.
  template <class T>
  const T* get(const AttributeKey& key) const;
  int64_t integer(const AttributeKey& key) const;

  std::vector<Entry> entries_;
};

}  // namespace lanewise

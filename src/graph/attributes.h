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

/// A named value on its way into `Attributes`. It only borrows, so that building a node costs little code.
/// The name must be a literal.
class Attribute {
 public:
  template <class T>
    requires std::integral<T> || std::is_enum_v<T>
  Attribute(const char* name, T value) : name_(name), kind_(Kind::kInt), integer_(static_cast<int64_t>(value)) {}
  Attribute(const char* name, double value) : name_(name), kind_(Kind::kReal), real_(value) {}
  Attribute(const char* name, std::string_view value) : Attribute(name, Kind::kText, value.data(), value.size()) {}
  Attribute(const char* name, std::span<const int64_t> list) : Attribute(name, Kind::kInts, list.data(), list.size()) {}
  Attribute(const char* name, const Shape& list) : Attribute(name, list.span()) {}
  Attribute(const char* name, const Tensor& value) : Attribute(name, Kind::kTensor, &value, 0) {}
  Attribute(const char* name, const QuantizationPtr& value) : Attribute(name, Kind::kQuantization, &value, 0) {}

 private:
  friend class Attributes;
  enum class Kind : uint8_t { kInt, kReal, kText, kInts, kTensor, kQuantization };
  Attribute(const char* name, Kind kind, const void* pointer, size_t size)
      : name_(name), kind_(kind), size_(size), pointer_(pointer) {}

  const char* name_;
  Kind kind_;
  size_t size_ = 0;
  union {
    int64_t integer_;
    double real_;
    const void* pointer_;
  };
};

/// A node's settings. Importers set them, under the names that docs/graph-operators.md gives.
/// A getter without a fallback fails when the attribute is absent.
class Attributes {
 public:
  Attributes();
  Attributes(std::initializer_list<Attribute> attributes);
  Attributes(const Attributes&);
  Attributes(Attributes&&) noexcept;
  Attributes& operator=(const Attributes&);
  Attributes& operator=(Attributes&&) noexcept;
  ~Attributes();

  /// Adds the attribute, or replaces the one of that name.
  void set(const Attribute& attribute);
  bool has(std::string_view name) const;

  int64_t integer(std::string_view name) const;
  int64_t integer(std::string_view name, int64_t fallback) const;
  bool flag(std::string_view name) const { return integer(name, 0) != 0; }
  template <class Enum>
  Enum choice(std::string_view name, Enum fallback = Enum{}) const {
    return static_cast<Enum>(integer(name, static_cast<int64_t>(fallback)));
  }
  double real(std::string_view name) const;
  double real(std::string_view name, double fallback) const;
  std::string_view text(std::string_view name, std::string_view fallback = {}) const;
  /// Empty when absent.
  std::span<const int64_t> ints(std::string_view name) const;
  const Tensor& tensor(std::string_view name) const;
  const QuantizationPtr& quantization(std::string_view name) const;

 private:
  struct Entry {
    std::string_view name;
    std::variant<int64_t, double, std::string, std::vector<int64_t>, Tensor, QuantizationPtr> value;
  };
  const Entry* find(std::string_view name) const;
  template <class T>
  const T& get(std::string_view name) const;

  std::vector<Entry> entries_;
};

}  // namespace lanewise

#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "base/element_type.h"
#include "base/shape.h"
#include "formats/mxnet/symbol.h"

namespace lanewise::mxnet {

/// A node's attributes, parsed from Python's notation. One that is "None" counts as absent, and a getter without a
/// fallback fails for one that is absent. It remembers which were asked for.
class Settings {
 public:
  explicit Settings(const SymbolNode& node) : node_(node) {}

  bool has(std::string_view name) const { return find(name).has_value(); }
  std::string_view word(std::string_view name, std::optional<std::string_view> fallback = {}) const;
  /// The position of the word among `choices`, of which the first is the default.
  int choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
  bool flag(std::string_view name, bool fallback = false) const;
  double real(std::string_view name, std::optional<double> fallback = {}) const;
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  /// A tuple, or a single number. An item that is "None" is NaN. Absent or empty, it is `fallback`.
  std::vector<double> reals(std::string_view name, std::initializer_list<double> fallback = {}) const;
  /// The same for whole numbers. An item that is "None" is `none`.
  Shape ints(std::string_view name, const Shape& fallback = {}, std::optional<int64_t> none = {}) const;
  /// The type that a name such as "int32" stands for. All floating-point types are computed as float32.
  ElementType type(std::string_view name, ElementType fallback = ElementType::kFloat32) const;

  /// For attributes that make no difference to inference.
  void ignore(std::initializer_list<std::string_view> names) const;
  /// An UNSUPPORTED error for an attribute that was never asked for. As in MXNet, an operator that has no attributes
  /// at all takes no notice of any.
  void check_all_read() const;

 private:
  std::optional<std::string_view> find(std::string_view name) const;
  [[noreturn]] void fail_value(std::string_view name, std::string_view expected) const;
  int64_t whole(std::string_view name, double number) const;

  const SymbolNode& node_;
  mutable std::set<std::string_view> read_;
  mutable bool was_asked_ = false;
};

}  // namespace lanewise::mxnet

#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/tensor.h"
#include "ffi/value.h"

namespace lanewise::ffi {

struct TensorObject final : Object {
  static constexpr ObjectType kType{"tensor", TypeCode::kTensor};
  explicit TensorObject(Tensor tensor, std::vector<std::string> strings = {})
      : Object(kType), tensor(std::move(tensor)), strings(std::move(strings)) {}

  /// The tensor, owning its data. Strings get their ids in the current `StringScope`.
  Tensor owned() const;

  Tensor tensor;
  /// The elements of a string tensor, whose ids mean nothing outside their session.
  std::vector<std::string> strings;
};

struct ArrayObject final : Object {
  static constexpr ObjectType kType{"array", TypeCode::kArray};
  explicit ArrayObject(std::vector<RetValue> items) : Object(kType), items(std::move(items)) {}
  std::vector<RetValue> items;
};

/// Keys are strings, and keep the order in which they were given.
struct MapObject final : Object {
  static constexpr ObjectType kType{"map", TypeCode::kMap};
  using Entry = std::pair<std::string, RetValue>;
  explicit MapObject(std::vector<Entry> entries) : Object(kType), entries(std::move(entries)) {}

  /// Null where there is no such key.
  const RetValue& operator[](std::string_view key) const;

  std::vector<Entry> entries;
};

/// A tensor that borrows its data stays valid only as long as they do. Strings are copied from the current
/// `StringScope`, and a sequence becomes an array.
ObjectRef make_tensor(Tensor tensor);
ObjectRef make_array(std::vector<RetValue> items);
ObjectRef make_map(std::initializer_list<std::pair<std::string_view, Value>> entries);

/// The array of `convert(item)` for each item.
template <class Range, class Convert>
ObjectRef make_array(const Range& range, Convert convert) {
  std::vector<RetValue> items;
  items.reserve(std::size(range));
  for (const auto& item : range) items.push_back(convert(item));
  return make_array(std::move(items));
}

/// The items of an array and the entries of a map. Null counts as empty, as an option that is left out does.
std::span<const RetValue> items_of(const PodValue& array);
std::span<const MapObject::Entry> entries_of(const PodValue& map);

ObjectRef make_int_array(std::span<const int64_t> numbers);
/// Reads an array of integers.
Shape to_shape(const PodValue& array);

}  // namespace lanewise::ffi

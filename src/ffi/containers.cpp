#include "ffi/containers.h"

#include "base/string_table.h"

namespace lanewise::ffi {

const RetValue& MapObject::operator[](std::string_view key) const {
  static const RetValue absent;
  for (const Entry& entry : entries) {
    if (entry.first == key) return entry.second;
  }
  return absent;
}

Tensor TensorObject::owned() const {
  return tensor.type == ElementType::kString ? make_strings(tensor.shape, strings) : tensor.owned();
}

ObjectRef make_tensor(Tensor tensor) {
  if (tensor.type == ElementType::kSequence) return make_array(tensor.items(), make_tensor);
  if (tensor.type == ElementType::kString) return make_object<TensorObject>(tensor, strings_of(tensor));
  return make_object<TensorObject>(std::move(tensor));
}

ObjectRef make_array(std::vector<RetValue> items) { return make_object<ArrayObject>(std::move(items)); }

ObjectRef make_map(std::initializer_list<std::pair<std::string_view, Value>> entries) {
  std::vector<MapObject::Entry> owned;
  owned.reserve(entries.size());
  for (const auto& [key, value] : entries) owned.emplace_back(std::string(key), RetValue(value));
  return make_object<MapObject>(std::move(owned));
}

std::span<const RetValue> items_of(const PodValue& array) {
  if (array.is_null()) return {};
  return array.ptr<ArrayObject>()->items;
}

std::span<const MapObject::Entry> entries_of(const PodValue& map) {
  if (map.is_null()) return {};
  return map.ptr<MapObject>()->entries;
}

ObjectRef make_int_array(std::span<const int64_t> numbers) {
  return make_array(numbers, [](int64_t number) { return number; });
}

Shape to_shape(const PodValue& array) {
  Shape shape;
  for (const RetValue& dim : array.ptr<ArrayObject>()->items) shape.push_back(dim.as<int64_t>());
  return shape;
}

}  // namespace lanewise::ffi

#include "formats/tflite/flexbuffer.h"

// Otherwise the library's number parsing needs a source file of its own.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#include <flatbuffers/flexbuffers.h>

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"

namespace lanewise::tflite {
namespace {

using flexbuffers::Reference;

void require(bool holds) {
  if (!holds) fail(ErrorCode::kModelInvalid, "its options are not a valid FlexBuffer");
}

class Converter {
 public:
  explicit Converter(size_t bytes) : allowance_(std::min(16 * bytes, kMaxWork)) {}

  Json convert(const Reference& value) {
    spend(1);
    if (value.IsNull()) return {};
    if (value.IsBool()) return {value.AsBool()};
    if (value.IsInt()) return {value.AsInt64()};
    if (value.IsUInt()) return {value.AsUInt64()};
    if (value.IsFloat()) return {value.AsDouble()};
    if (value.IsKey()) return {copy(value.AsKey())};
    if (value.IsString()) return {copy({value.AsString().c_str(), value.AsString().size()})};
    if (value.IsMap()) return {convert_map(value.AsMap())};
    if (value.IsVector()) return {convert_items(value.AsVector())};
    if (value.IsTypedVector()) return {convert_items(value.AsTypedVector())};
    if (value.IsFixedTypedVector()) return {convert_items(value.AsFixedTypedVector())};
    return {convert_bytes(value.AsBlob())};
  }

 private:
  /// Values and characters, which parts that are shared could multiply without end.
  static constexpr size_t kMaxWork = size_t{4} << 20;

  void spend(size_t work) {
    require(work <= allowance_);
    allowance_ -= work;
  }

  std::string copy(std::string_view text) {
    spend(text.size());
    return std::string(text);
  }

  template <class Vector>
  Json::Array convert_items(const Vector& vector) {
    Json::Array items;
    for (size_t i = 0; i < vector.size(); ++i) items.push_back(convert(vector[i]));
    return items;
  }

  Json::Array convert_bytes(const flexbuffers::Blob& blob) {
    spend(blob.size());
    Json::Array items;
    for (const uint8_t byte : std::span(blob.data(), blob.size())) items.push_back({uint64_t{byte}});
    return items;
  }

  Json::Object convert_map(const flexbuffers::Map& map) {
    const flexbuffers::TypedVector keys = map.Keys();
    require(keys.size() == map.size());
    Json::Object members;
    for (size_t i = 0; i < map.size(); ++i) members.push_back({copy(keys[i].AsKey()), convert(map.Values()[i])});
    return members;
  }

  size_t allowance_;
};

}  // namespace

Json parse_flexbuffer(std::span<const uint8_t> bytes) {
  // The verifier does not see to it that a key ends within the bytes.
  std::vector<uint8_t> ended(bytes.begin(), bytes.end());
  ended.push_back(0);
  // With its record of the parts that it has seen, it would pass a part that contains itself.
  require(flexbuffers::Verifier(ended.data(), bytes.size(), nullptr, true, limits::kMaxNesting).VerifyBuffer());
  return Converter(bytes.size()).convert(flexbuffers::GetRoot(ended.data(), bytes.size()));
}

}  // namespace lanewise::tflite

#include "formats/tflite/flexbuffer.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"

namespace lanewise::tflite {
namespace {

enum Type : uint8_t {
  kNull,
  kInt,
  kUint,
  kFloat,
  kKey,
  kString,
  kIndirectInt,
  kIndirectFloat = 8,
  kMap,
  kVector,
  kIntVector,
  kStringVector = 15,
  kIntPair,
  kFloatQuad = 24,
  kBlob,
  kBool,
  kBoolVector = 36,
};

void require(bool holds) {
  if (!holds) fail(ErrorCode::kModelInvalid, "its options are not a valid FlexBuffer");
}

class Parser {
 public:
  explicit Parser(std::span<const uint8_t> bytes)
      : bytes_(bytes), allowance_(std::min<int64_t>(16 * std::ssize(bytes), kMaxWork)) {}

  /// `packed` holds the type, and the width of whatever the slot points to.
  Json value(int64_t slot, int64_t slot_width, uint8_t packed, int depth) {
    require(depth <= limits::kMaxNesting);
    spend(1);
    const int type = packed >> 2;
    const int64_t width = int64_t{1} << (packed & 3);
    if (type <= kFloat || type == kBool) return number(slot, slot_width, type);
    const int64_t start = target(slot, slot_width);
    if (type == kKey) return {key(start)};
    if (type == kString) return {characters(start, length(start, width))};
    if (type <= kIndirectFloat) return number(start, width, type - kIndirectInt + kInt);
    if (type == kMap) return map(start, width, depth);
    if (type == kBlob) return {list(start, length(start, width), 1, kUint, depth)};
    if (type >= kIntPair && type <= kFloatQuad) {
      return {list(start, (type - kIntPair) / 3 + 2, width, (type - kIntPair) % 3 + kInt, depth)};
    }
    require(type <= kStringVector || type == kBoolVector);
    // The strings of a typed vector have no reliable length, but end as keys do.
    const int item_type = type == kBoolVector ? kBool : std::min<int>(type - kVector, kKey);
    return {list(start, length(start, width), width, item_type, depth)};
  }

  uint64_t unsigned_at(int64_t position, int64_t width) const {
    require(width <= 8 && std::has_single_bit(static_cast<uint64_t>(width)));
    require(position >= 0 && position + width <= std::ssize(bytes_));
    uint64_t bits = 0;
    std::memcpy(&bits, bytes_.data() + position, static_cast<size_t>(width));
    return bits;
  }

 private:
  /// Values and characters, which parts that are shared could multiply without end.
  static constexpr int64_t kMaxWork = int64_t{4} << 20;

  void spend(int64_t work) {
    allowance_ -= work;
    require(allowance_ >= 0);
  }

  int64_t size_at(int64_t position, int64_t width) const {
    const uint64_t size = unsigned_at(position, width);
    require(size <= bytes_.size());
    return static_cast<int64_t>(size);
  }
  int64_t target(int64_t slot, int64_t width) const { return slot - size_at(slot, width); }
  int64_t length(int64_t start, int64_t width) const { return size_at(start - width, width); }

  Json number(int64_t position, int64_t width, int type) const {
    const uint64_t bits = unsigned_at(position, width);
    if (type == kNull) return {};
    if (type == kBool) return {bits != 0};
    if (type == kUint) return {bits};
    const int64_t unused = 64 - 8 * width;
    if (type == kInt) return {static_cast<int64_t>(bits << unused) >> unused};
    require(width >= 4);
    return {width == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits)};
  }

  std::string characters(int64_t start, int64_t count) {
    require(start >= 0 && start + count <= std::ssize(bytes_));
    spend(count);
    return {bytes_.begin() + start, bytes_.begin() + start + count};
  }

  std::string key(int64_t start) {
    int64_t count = 0;
    while (unsigned_at(start + count, 1) != 0) ++count;
    return characters(start, count);
  }

  /// With an `item_type` of `kNull`, each item's type follows the items.
  Json::Array list(int64_t start, int64_t count, int64_t width, int item_type, int depth) {
    Json::Array items;
    for (int64_t i = 0; i < count; ++i) {
      const uint64_t packed = item_type == kNull ? unsigned_at(start + count * width + i, 1) : item_type << 2;
      items.push_back(value(start + i * width, width, static_cast<uint8_t>(packed), depth + 1));
    }
    return items;
  }

  Json map(int64_t start, int64_t width, int depth) {
    Json::Array values = list(start, length(start, width), width, kNull, depth);
    const int64_t keys = target(start - 3 * width, width);
    const int64_t key_width = size_at(start - 2 * width, width);
    Json::Object members;
    int64_t slot = keys;
    for (Json& item : values) {
      members.push_back({key(target(slot, key_width)), std::move(item)});
      slot += key_width;
    }
    return {std::move(members)};
  }

  std::span<const uint8_t> bytes_;
  int64_t allowance_;
};

}  // namespace

Json parse_flexbuffer(std::span<const uint8_t> bytes) {
  require(bytes.size() >= 3);
  const int64_t width = bytes.back();
  return Parser(bytes).value(std::ssize(bytes) - 2 - width, width, bytes[bytes.size() - 2], 0);
}

}  // namespace lanewise::tflite

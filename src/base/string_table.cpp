#include "base/string_table.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/utf8.h"

namespace lanewise {
namespace {

constexpr size_t kFewestSlots = 16;

constinit thread_local StringTable* current_table = nullptr;

/// A copy of `tensor` whose strings have moved from one table to the other.
Tensor moved(const Tensor& tensor, const StringTable& from, StringTable& to) {
  if (tensor.type == ElementType::kSequence) {
    std::vector<Tensor> items;
    for (const Tensor& item : tensor.items()) items.push_back(moved(item, from, to));
    return Tensor::sequence(std::move(items));
  }
  if (tensor.type != ElementType::kString) return tensor;
  Tensor copy = Tensor::allocate(tensor.type, tensor.shape);
  for (size_t i = 0, count = copy.count(); i < count; ++i)
    copy.as<StringId>()[i] = to.intern(from[tensor.as<StringId>()[i]]);
  return copy;
}

}  // namespace

StringId StringTable::intern(std::string_view text) {
  if (text.empty()) return 0;
  count_steps(static_cast<int64_t>(text.size()));
  if (2 * ends_.size() >= slots_.size()) rehash(std::max(kFewestSlots, 2 * slots_.size()));
  StringId& slot = slot_of(text);
  if (slot != 0) return slot;
  if (std::ssize(text) > limits::kMaxTextBytes) {
    fail(ErrorCode::kLimitExceeded, "a string has ", text.size(), " bytes, but the limit is ", limits::kMaxTextBytes);
  }
  if (!is_utf8(text)) fail(ErrorCode::kInvalidValue, "the string ", Quoted{text}, " is not UTF-8");
  // Room first, so that a failure leaves the table whole.
  if (ends_.size() == ends_.capacity()) ends_.reserve(std::max(kFewestSlots, 2 * ends_.size()));
  characters_ += text;
  ends_.push_back(static_cast<uint32_t>(characters_.size()));
  return slot = static_cast<StringId>(ends_.size());
}

std::string_view StringTable::operator[](StringId id) const {
  if (id == 0) return {};
  if (id > ends_.size()) fail(ErrorCode::kInvalidValue, "a string tensor holds a number that stands for no string");
  const uint32_t start = id > 1 ? ends_[id - 2] : 0;
  return {&characters_[start], ends_[id - 1] - start};
}

void StringTable::keep_all() {
  kept_count_ = ends_.size();
  kept_characters_ = characters_.size();
}

int64_t StringTable::transient_bytes() const {
  constexpr int64_t kBytesPerEntry = 4 * sizeof(StringId);
  return static_cast<int64_t>(characters_.size() - kept_characters_) +
         kBytesPerEntry * static_cast<int64_t>(ends_.size() - kept_count_);
}

void StringTable::collect(std::span<Tensor* const> survivors) {
  // Nothing changes until all that can fail is done.
  StringTable fresh;
  for (StringId id = 1; id <= kept_count_; ++id) fresh.intern((*this)[id]);
  fresh.keep_all();
  std::vector<Tensor> copies;
  for (const Tensor* tensor : survivors) copies.push_back(moved(*tensor, *this, fresh));
  for (size_t i = 0; i < copies.size(); ++i) *survivors[i] = std::move(copies[i]);
  *this = std::move(fresh);
}

StringId& StringTable::slot_of(std::string_view text) {
  const size_t mask = slots_.size() - 1;
  size_t slot = std::hash<std::string_view>()(text) & mask;
  for (; slots_[slot] != 0 && (*this)[slots_[slot]] != text; slot = (slot + 1) & mask) count_steps(1);
  return slots_[slot];
}

void StringTable::rehash(size_t slot_count) {
  std::vector<StringId> slots(slot_count);
  for (StringId id = 1; id <= ends_.size(); ++id) {
    size_t slot = std::hash<std::string_view>()((*this)[id]) & (slot_count - 1);
    for (; slots[slot] != 0; slot = (slot + 1) & (slot_count - 1)) count_steps(1);
    slots[slot] = id;
  }
  slots_ = std::move(slots);
}

StringScope::StringScope(StringTable& table) : outer_(std::exchange(current_table, &table)) {}

StringScope::~StringScope() { current_table = outer_; }

StringTable& current_strings() {
  if (!current_table) fail(ErrorCode::kInternal, "a string tensor was used outside a StringScope");
  return *current_table;
}

Tensor make_strings(const Shape& shape, std::span<const std::string> texts) {
  if (checked_byte_size(ElementType::kString, shape) != std::ssize(texts) * int64_t{sizeof(StringId)}) {
    fail(ErrorCode::kModelInvalid, "dims ", shape, " call for ", shape.count(), " strings, but there are ",
         texts.size());
  }
  Tensor tensor = Tensor::allocate(ElementType::kString, shape);
  StringTable& table = current_strings();
  for (size_t i = 0; i < texts.size(); ++i) tensor.as<StringId>()[i] = table.intern(texts[i]);
  return tensor;
}

std::vector<std::string> strings_of(const Tensor& tensor) {
  const StringTable& table = current_strings();
  std::vector<std::string> texts;
  texts.reserve(tensor.count());
  for (const StringId id : std::span(tensor.as<StringId>(), tensor.count())) texts.emplace_back(table[id]);
  return texts;
}

}  // namespace lanewise

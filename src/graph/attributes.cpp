#include "graph/attributes.h"

#include "base/error.h"

namespace lanewise {

Attributes::Attributes() = default;
Attributes::Attributes(const Attributes&) = default;
Attributes::Attributes(Attributes&&) noexcept = default;
Attributes& Attributes::operator=(const Attributes&) = default;
Attributes& Attributes::operator=(Attributes&&) noexcept = default;
Attributes::~Attributes() = default;

Attributes::Attributes(std::initializer_list<Attribute> attributes) {
  for (const Attribute& attribute : attributes) set(attribute);
}

void Attributes::set(const Attribute& attribute) {
  using Kind = AttributeKey::Kind;
  Entry entry{attribute.key_, {}};
  switch (entry.key->kind) {
    case Kind::kInt:
      entry.value = attribute.integer_;
      break;
    case Kind::kReal:
      entry.value = attribute.real_;
      break;
    case Kind::kText:
      entry.value = std::string(std::string_view(static_cast<const char*>(attribute.pointer_), attribute.size_));
      break;
    case Kind::kInts: {
      const auto* first = static_cast<const int64_t*>(attribute.pointer_);
      entry.value = std::vector<int64_t>(first, first + attribute.size_);
      break;
    }
    case Kind::kTensor:
      entry.value = static_cast<const Tensor*>(attribute.pointer_)->owned();
      break;
    case Kind::kQuantization:
      entry.value = *static_cast<const QuantizationPtr*>(attribute.pointer_);
      break;
  }
  if (const Entry* existing = find(*entry.key)) {
    entries_[existing - entries_.data()] = std::move(entry);
  } else {
    entries_.push_back(std::move(entry));
  }
}

const Attributes::Entry* Attributes::find(const AttributeKey& key) const {
  for (const Entry& entry : entries_) {
    if (entry.key == &key) return &entry;
  }
  return nullptr;
}

template <class T>
const T* Attributes::get(const AttributeKey& key) const {
  const Entry* entry = find(key);
  if (!entry && !key.has_default) fail(ErrorCode::kModelInvalid, "the attribute ", key.name, " is missing");
  return entry ? std::get_if<T>(&entry->value) : nullptr;
}

int64_t Attributes::integer(const AttributeKey& key) const {
  const auto* value = get<int64_t>(key);
  return value ? *value : key.default_integer;
}

double Attributes::operator[](const Key<double>& key) const {
  const auto* value = get<double>(key);
  return value ? *value : key.default_real;
}

std::string_view Attributes::operator[](const Key<std::string_view>& key) const {
  return has(key) ? *get<std::string>(key) : std::string_view();
}

Ints Attributes::operator[](const Key<Ints>& key) const { return has(key) ? *get<std::vector<int64_t>>(key) : Ints(); }

const Tensor& Attributes::operator[](const Key<Tensor>& key) const { return *get<Tensor>(key); }

const QuantizationPtr& Attributes::operator[](const Key<QuantizationPtr>& key) const {
  const QuantizationPtr& quantization = *get<QuantizationPtr>(key);
  if (!quantization) fail(ErrorCode::kModelInvalid, "the tensor for ", key.name, " has no scale and zero point");
  return quantization;
}

}  // namespace lanewise

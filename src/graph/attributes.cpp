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
  Entry entry{attribute.name_, {}};
  switch (attribute.kind_) {
    case Attribute::Kind::kInt:
      entry.value = attribute.integer_;
      break;
    case Attribute::Kind::kReal:
      entry.value = attribute.real_;
      break;
    case Attribute::Kind::kText:
      entry.value = std::string(std::string_view(static_cast<const char*>(attribute.pointer_), attribute.size_));
      break;
    case Attribute::Kind::kInts: {
      const auto* first = static_cast<const int64_t*>(attribute.pointer_);
      entry.value = std::vector<int64_t>(first, first + attribute.size_);
      break;
    }
    case Attribute::Kind::kTensor:
      entry.value = static_cast<const Tensor*>(attribute.pointer_)->owned();
      break;
    case Attribute::Kind::kQuantization:
      entry.value = *static_cast<const QuantizationPtr*>(attribute.pointer_);
      break;
  }
  if (const Entry* existing = find(entry.name)) {
    entries_[existing - entries_.data()] = std::move(entry);
  } else {
    entries_.push_back(std::move(entry));
  }
}

const Attributes::Entry* Attributes::find(std::string_view name) const {
  for (const Entry& entry : entries_) {
    if (entry.name == name) return &entry;
  }
  return nullptr;
}

template <class T>
const T& Attributes::get(std::string_view name) const {
  const Entry* entry = find(name);
  const T* value = entry ? std::get_if<T>(&entry->value) : nullptr;
  if (!value) fail(ErrorCode::kModelInvalid, "the attribute ", name, entry ? " has the wrong type" : " is missing");
  return *value;
}

bool Attributes::has(std::string_view name) const { return find(name) != nullptr; }

int64_t Attributes::integer(std::string_view name) const { return get<int64_t>(name); }

int64_t Attributes::integer(std::string_view name, int64_t fallback) const {
  return has(name) ? integer(name) : fallback;
}

double Attributes::real(std::string_view name) const {
  const Entry* entry = find(name);
  if (const int64_t* whole = entry ? std::get_if<int64_t>(&entry->value) : nullptr) return static_cast<double>(*whole);
  return get<double>(name);
}

double Attributes::real(std::string_view name, double fallback) const { return has(name) ? real(name) : fallback; }

std::string_view Attributes::text(std::string_view name, std::string_view fallback) const {
  return has(name) ? get<std::string>(name) : fallback;
}

std::span<const int64_t> Attributes::ints(std::string_view name) const {
  if (!has(name)) return {};
  return get<std::vector<int64_t>>(name);
}

const Tensor& Attributes::tensor(std::string_view name) const { return get<Tensor>(name); }

const QuantizationPtr& Attributes::quantization(std::string_view name) const {
  const QuantizationPtr& quantization = get<QuantizationPtr>(name);
  if (!quantization) fail(ErrorCode::kModelInvalid, "the tensor for ", name, " has no scale and zero point");
  return quantization;
}

}  // namespace lanewise

#include "ops/derivation.h"

#include <algorithm>
#include <cstring>

namespace lanewise {
namespace {

/// Bounds the search, for a constant that is cut into many pieces.
constexpr size_t kRememberedFolds = 8;

/// Reads no weights to find out.
bool are_same(const ConstantPtr& a, const ConstantPtr& b) {
  const auto is_at_hand = [](const ConstantPtr& constant) {
    return constant && (constant->cost() == 0 || constant->bytes() <= Constant::kSmallBytes);
  };
  return a == b || (is_at_hand(a) && is_at_hand(b) && are_identical(a->load(), b->load()));
}

bool are_same_entry(const Attributes::Entry& a, const Attributes::Entry& b) {
  if (a.key != b.key) return false;
  return std::visit(
      [&]<class T>(const T& value) {
        const T& other = *std::get_if<T>(&b.value);
        if constexpr (std::same_as<T, Tensor>) {
          return are_identical(value, other);
        } else if constexpr (std::same_as<T, QuantizationPtr>) {
          return value == other || (value && other && *value == *other);
        } else {
          return value == other;
        }
      },
      a.value);
}

}  // namespace

ConstantPtr Derivation::find_result() const {
  if (inputs.empty() || !inputs[0]) return nullptr;
  for (const std::weak_ptr<const Constant>& fold : inputs[0]->folds()) {
    ConstantPtr result = fold.lock();
    const Derivation* other = result ? result->derivation() : nullptr;
    if (other && other->node.op == node.op && are_identical(other->node.attributes, node.attributes) &&
        std::ranges::equal(other->inputs, inputs, are_same)) {
      return result;
    }
  }
  return nullptr;
}

void Derivation::remember(const ConstantPtr& result) const {
  if (inputs.empty() || !inputs[0]) return;
  auto& folds = inputs[0]->folds();
  if (folds.size() == kRememberedFolds) folds.erase(folds.begin());
  folds.emplace_back(result);
}

bool are_identical(const Tensor& a, const Tensor& b) {
  if (a.type != b.type || a.shape != b.shape) return false;
  return a.data == b.data || (a.data && b.data && std::memcmp(a.data, b.data, a.bytes()) == 0);
}

bool are_identical(const Attributes& a, const Attributes& b) {
  return std::ranges::equal(a.entries(), b.entries(), are_same_entry);
}

}  // namespace lanewise

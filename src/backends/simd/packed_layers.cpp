#include "backends/simd/packed_layers.h"

#include <algorithm>

#include "ops/derivation.h"

namespace lanewise {
namespace {

/// Bounds the search, for weights that are used in very many ways.
constexpr size_t kMaxForms = 16;

}  // namespace

PackedLayers::Erased PackedLayers::find_or_make(const ConstantPtr& weights, Form form, FunctionRef<Erased()> make) {
  std::vector<Entry>& entries = entries_[weights.get()];
  // The address may have been another constant's.
  if (!entries.empty() && entries[0].weights.expired()) entries.clear();
  for (const Entry& entry : entries) {
    const auto are_alike = [](const Tensor& a, const Tensor& b) { return are_identical(a, b); };
    if (entry.form.op == form.op && are_identical(entry.form.attributes, form.attributes) &&
        std::ranges::equal(entry.form.operands, form.operands, are_alike)) {
      return entry.packed;
    }
  }
  Erased packed = make();
  if (entries.size() < kMaxForms) entries.push_back({weights, std::move(form), packed});
  return packed;
}

}  // namespace lanewise

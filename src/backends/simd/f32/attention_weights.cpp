#include "backends/simd/f32/attention_weights.h"

#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "kernels/copy.h"
#include "kernels/f32/attention.h"

namespace lanewise {

using enum AttentionLayout::Input;

AttentionWeights::AttentionWeights(const OpCall& call)
    : layout(call),
      // The extra cache line takes a row's last vector, and keeps the rows out of each other's cache sets.
      score_stride(round_up<size_t>(static_cast<size_t>(layout.key.tokens), 16) + 16) {
  if (const Tensor* mask = call.optional(kMask)) mask_strides_ = broadcast_strides(mask->shape, layout.scores);
}

size_t AttentionWeights::mask_offset(const QueryRow& row) const {
  const Shape& strides = mask_strides_;
  return static_cast<size_t>(row.batch * strides[0] + row.head * strides[1] + row.query * strides[2] +
                             row.first_key * strides[3]);
}

size_t AttentionWeights::count_unmasked(const OpCall& call, const QueryRow& row) const {
  // Exporters hide a key with the lowest float, beside which a term of the usual size leaves it no weight.
  constexpr float kHiding = -1e37F;
  constexpr float kUsual = -1e9F;
  const Tensor* mask = call.optional(kMask);
  if (!mask || mask_strides_[3] == 0) return row.key_count;
  size_t count = row.key_count;
  if (mask->type == ElementType::kBool) {
    for (const uint8_t* keeps = mask->as<uint8_t>() + mask_offset(row); count > 0 && keeps[count - 1] == 0;) --count;
    return count > 0 ? count : row.key_count;
  }
  const float* terms = mask->as<float>() + mask_offset(row);
  while (count > 0 && terms[count - 1] < kHiding) --count;
  return count > 0 && terms[count - 1] > kUsual ? count : row.key_count;
}

const float* AttentionWeights::mask_of(const OpCall& call, const QueryRow& row, float* mask_row) const {
  const Tensor* mask = call.optional(kMask);
  if (!mask) return nullptr;
  const size_t at = mask_offset(row);
  const bool is_per_key = mask_strides_[3] != 0;
  if (mask->type == ElementType::kBool) {
    kernels::mask_from_flags(mask->as<uint8_t>() + at, is_per_key ? row.key_count : 1, mask_row);
  } else if (is_per_key) {
    return mask->as<float>() + at;
  } else {
    *mask_row = mask->as<float>()[at];
  }
  if (!is_per_key) std::fill_n(mask_row + 1, row.key_count, *mask_row);
  return mask_row;
}

float AttentionWeights::weigh(const OpCall& call, const QueryRow& row, float* products, float* mask_row) const {
  const Tensor* sinks = call.optional(kSinks);
  const float* mask = mask_of(call, row, mask_row);
  const float sink = sinks ? sinks->as<float>()[row.head] : -INFINITY;
  const float factor = kernels::weigh_keys({layout.scale, layout.softcap, mask, sink}, products, row.key_count);
  if (factor == 0 && layout.form == AttentionForm::kDecomposed) {
    // Unless the mask hides every key by itself, a score that it replaces may have been infinite.
    if (!mask || !std::all_of(mask, mask + row.key_count, [](float term) { return term == -INFINITY; })) return NAN;
  }
  if (call.outputs.size() > 1) {
    const auto keys = static_cast<size_t>(layout.key.tokens);
    const auto index =
        static_cast<size_t>((row.batch * layout.query.heads + row.head) * layout.query.tokens + row.query);
    float* weights = call.output(1).as<float>() + index * keys;
    if (row.key_count < keys) kernels::zero_bytes(weights, keys * sizeof(float));
    kernels::scale_floats(products, row.key_count, factor == 0 ? unseen() : factor, weights + row.first_key);
  }
  return factor;
}

}  // namespace lanewise

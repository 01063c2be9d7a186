#pragma once

#include <cmath>

#include "ops/transformer/attention.h"

namespace lanewise {

/// Which query of an Attention a row of scores belongs to, and the keys that it sees before the mask.
struct QueryRow {
  size_t batch = 0;
  size_t head = 0;
  size_t query = 0;
  size_t first_key = 0;
  size_t key_count = 0;
};

/// The masked softmax that both attention kernels apply to one query's products with its keys.
class AttentionWeights {
 public:
  explicit AttentionWeights(const OpCall& call);

  /// Turns the products, which begin with that of the row's first key, into numerators, and fills the row of the second
  /// output if there is one. Returns their factor: 0 for a query that sees no key, and NaN for a row that only the
  /// reference kernel gets right. `mask_row` is scratch of `score_stride` floats.
  float weigh(const OpCall& call, const QueryRow& row, float* products, float* mask_row) const;
  /// The weights and the output of a query that sees no key.
  float unseen() const { return layout.form == AttentionForm::kDecomposed ? NAN : 0; }
  /// The row's keys up to the last one that the mask leaves a weight. All of them, if it leaves none.
  size_t count_unmasked(const OpCall& call, const QueryRow& row) const;

  AttentionLayout layout;
  /// The floats to set aside for a row of scores.
  size_t score_stride;

 private:
  size_t mask_offset(const QueryRow& row) const;
  const float* mask_of(const OpCall& call, const QueryRow& row, float* mask_row) const;

  Shape mask_strides_;
};

}  // namespace lanewise

#pragma once

#include "ops/op.h"
#include "ops/transformer/ops.h"

namespace lanewise {

/// The bits of Attention's attribute `tokens_first`: each says that one operand is [batch, tokens, heads, size].
enum TokensFirst : uint8_t {
  kQueryTokensFirst = 1,
  kKeyTokensFirst = 2,
  kValueTokensFirst = 4,
  kOutputTokensFirst = 8
};

/// An operand as [batch, heads, tokens, size], however it is stored. Each vector of `size` is contiguous.
struct Heads {
  /// `shape` has 4 axes, or 3 with `count` heads in the last. Its dimensions may be unknown.
  static Heads of(const Shape& shape, int64_t count, bool tokens_first, const char* role);

  /// In elements. A batch of 1 is broadcast.
  size_t offset(size_t batch_index, size_t head, size_t token) const {
    return batch_index * batch_stride + head * head_stride + token * token_stride;
  }

  int64_t batch = 0;
  int64_t heads = 0;
  int64_t tokens = 0;
  int64_t size = 0;
  size_t batch_stride = 0;
  size_t head_stride = 0;
  size_t token_stride = 0;
};

/// The keys that the queries of one batch entry see, before the mask.
struct Visibility {
  int64_t length = 0;
  int64_t offset = 0;
  int64_t window = 0;
  bool causal = false;

  /// `query` sees the keys in [first, last). Neither end ever falls as `query` grows.
  size_t first(size_t query) const;
  size_t last(size_t query) const;
};

struct AttentionLayout {
  enum Input : uint8_t { kQuery, kKey, kValue, kMask, kKeyLengths, kOffsets, kSinks, kFilled };

  /// Checks that the operands fit.
  explicit AttentionLayout(const OpCall& call);
  /// Needs the data of `key_lengths` and `offsets`, and checks it.
  Visibility visibility(const OpCall& call, size_t batch_index) const;

  Heads query;
  Heads key;
  Heads value;
  Heads output;
  Shape output_shape;
  /// [batch, heads, queries, keys].
  Shape scores;
  float scale = 1;
  /// 0 for none.
  float softcap = 0;
  int64_t window = 0;
  bool causal = false;
  AttentionForm form;

 private:
  void broadcast_operands(const Shape& mask, int64_t key_repeats);
};

}  // namespace lanewise

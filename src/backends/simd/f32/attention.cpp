// Attention holds the scores of one tile of queries at a time, so its memory grows with the number of keys only.
// Where a NaN or an infinity turns up, it matters just how a key is hidden, so the reference kernel takes over.

#include "kernels/f32/attention.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "backends/simd/f32/compilers.h"
#include "backends/simd/parallel.h"
#include "backends/simd/stateless_kernel.h"
#include "base/checked.h"
#include "kernels/copy.h"
#include "kernels/f32/gemm.h"
#include "kernels/f32/reduce.h"
#include "ops/transformer/attention.h"
#include "ops/transformer/ops.h"

namespace lanewise {
namespace {

using enum AttentionLayout::Input;

/// A multiple of every product tile's rows.
constexpr size_t kTileQueries = 30;
/// Keys and values are packed in blocks that stay in the first-level cache, and that a causal query can skip.
constexpr size_t kBlockKeys = 128;
/// Up to this many queries for each key head read the keys and values where they lie.
constexpr int64_t kMaxUnpackedQueries = 5;

/// An item of work is one tile of one head's queries.
struct AttentionPlan {
  AttentionPlan(const OpCall& call, const TileChoice& product_tile, int threads);

  AttentionLayout layout;
  TileChoice tile;
  size_t heads;
  /// The query heads that share a key head.
  size_t group;
  size_t queries;
  size_t size;
  size_t value_size;
  bool packs;
  size_t tiles;
  Shape mask_strides;
  /// In floats, as are the sizes below.
  size_t score_stride;
  size_t key_block;
  size_t value_block;
  size_t packed_size = 0;
  size_t thread_scratch = 0;
  WorkSplit split;
};

AttentionPlan::AttentionPlan(const OpCall& call, const TileChoice& product_tile, int threads)
    : layout(call),
      tile(product_tile),
      heads(static_cast<size_t>(layout.query.heads)),
      group(static_cast<size_t>(layout.query.heads / layout.key.heads)),
      queries(static_cast<size_t>(layout.query.tokens)),
      size(static_cast<size_t>(layout.key.size)),
      value_size(static_cast<size_t>(layout.value.size)),
      packs(size % 4 != 0 || value_size % 4 != 0 || (queries > 1 && queries * group > kMaxUnpackedQueries)),
      tiles(ceil_div(queries, kTileQueries)),
      // The extra cache line takes a row's last vector, and keeps the rows out of each other's cache sets.
      score_stride(round_up<size_t>(static_cast<size_t>(layout.key.tokens), 16) + 16),
      key_block(kernels::packed_floats(size, kBlockKeys)),
      value_block(kernels::packed_floats(kBlockKeys, value_size)) {
  if (const Tensor* mask = call.optional(kMask)) mask_strides = broadcast_strides(mask->shape, layout.scores);
  const auto floats_of = [](const Shape& shape) {
    return static_cast<size_t>(checked_byte_size(ElementType::kFloat32, shape)) / sizeof(float);
  };
  const int64_t blocks = packs ? ceil_div<int64_t>(layout.key.tokens, kBlockKeys) : 0;
  packed_size = floats_of({blocks, kBlockKeys + 1, layout.key.size + layout.value.size + 4});
  const size_t score_rows = packs ? std::min(queries, kTileQueries) : 1;
  thread_scratch = round_up<size_t>(packed_size, 16) +
                   floats_of({static_cast<int64_t>(score_rows + 1), static_cast<int64_t>(score_stride)});
  const double cost = static_cast<double>(std::min(queries, kTileQueries)) * static_cast<double>(layout.key.tokens) *
                      (static_cast<double>(size + value_size) / 3 + 6);
  split = WorkSplit::of(static_cast<size_t>(layout.output.batch) * heads * tiles, cost, threads);
}

/// Computes one item in a thread's own scratch memory. Each way to do so gives false on meeting a NaN or an infinity.
class QueryTile {
 public:
  QueryTile(const AttentionPlan& plan, const OpCall& call, size_t item, float* scratch)
      : plan_(plan),
        layout_(plan.layout),
        call_(call),
        batch_(item / plan.tiles / plan.heads),
        head_(item / plan.tiles % plan.heads),
        first_query_(item % plan.tiles * kTileQueries),
        rows_(std::min(kTileQueries, plan.queries - first_query_)),
        visibility_(layout_.visibility(call, batch_)),
        queries_(call.input(kQuery).as<float>() + layout_.query.offset(batch_, head_, first_query_)),
        keys_(call.input(kKey).as<float>() + layout_.key.offset(batch_, head_ / plan.group, 0)),
        values_(call.input(kValue).as<float>() + layout_.value.offset(batch_, head_ / plan.group, 0)),
        output_(call.output().as<float>() + layout_.output.offset(batch_, head_, first_query_)),
        packed_(scratch),
        mask_row_(scratch + round_up<size_t>(plan.packed_size, 16)),
        scores_(mask_row_ + plan.score_stride) {}

  bool run_unpacked() const {
    for (size_t row = 0; row < rows_; ++row) {
      const auto [first, count] = keys_seen_by(row);
      const size_t key_stride = layout_.key.token_stride;
      const size_t value_stride = layout_.value.token_stride;
      kernels::multiply_keys(queries_ + row * layout_.query.token_stride,
                             {keys_ + first * key_stride, key_stride, count, plan_.size}, scores_);
      const float factor = weigh(row, scores_);
      if (!is_regular(row, factor)) return false;
      show_weights(row, scores_, factor);
      float* output = output_ + row * layout_.output.token_stride;
      kernels::mix_values(scores_, {values_ + first * value_stride, value_stride, count, plan_.value_size}, factor,
                          output);
      if (!kernels::all_finite(output, plan_.value_size)) return false;
      if (factor == 0) std::fill_n(output, plan_.value_size, unseen());
    }
    return true;
  }

  void pack() const {
    for (size_t first = 0; first < length(); first += kBlockKeys) {
      const size_t count = std::min(kBlockKeys, length() - first);
      const size_t key_stride = layout_.key.token_stride;
      const size_t value_stride = layout_.value.token_stride;
      kernels::pack_matrix({keys_ + first * key_stride, plan_.size, count, 1, key_stride}, nullptr, packed_keys(first));
      kernels::pack_matrix({values_ + first * value_stride, count, plan_.value_size, value_stride, 1}, nullptr,
                           packed_keys(first) + plan_.key_block);
    }
  }

  bool run_packed() const {
    const size_t begin = visibility_.first(first_query_) / kBlockKeys * kBlockKeys;
    const size_t end = std::min(round_up(visibility_.last(first_query_ + rows_ - 1), kBlockKeys), length());
    for (size_t first = begin; first < end; first += kBlockKeys) {
      kernels::gemm(plan_.tile.now(), {.a = queries_,
                                       .a_stride = layout_.query.token_stride,
                                       .rows = rows_,
                                       .depth = plan_.size,
                                       .packed = packed_keys(first),
                                       .last_column = std::min(kBlockKeys, end - first),
                                       .out = scores_ + first,
                                       .out_stride = plan_.score_stride});
    }
    float factors[kTileQueries];
    for (size_t row = 0; row < rows_; ++row) {
      const auto [first, count] = keys_seen_by(row);
      float* scores = scores_ + row * plan_.score_stride;
      factors[row] = weigh(row, scores + first);
      if (!is_regular(row, factors[row])) return false;
      show_weights(row, scores + first, factors[row]);
      if (begin < first) kernels::zero_bytes(scores + begin, (first - begin) * sizeof(float));
      if (first + count < end) kernels::zero_bytes(scores + first + count, (end - first - count) * sizeof(float));
    }
    const size_t stride = layout_.output.token_stride;
    for (size_t first = begin; first < end; first += kBlockKeys) {
      kernels::gemm(plan_.tile.now(), {.a = scores_ + first,
                                       .a_stride = plan_.score_stride,
                                       .rows = rows_,
                                       .depth = std::min(kBlockKeys, end - first),
                                       .packed = packed_keys(first) + plan_.key_block,
                                       .last_column = plan_.value_size,
                                       .out = output_,
                                       .out_stride = stride,
                                       .residual = first == begin ? nullptr : output_,
                                       .residual_stride = stride});
    }
    // Every row has met every value, if only with a weight of zero.
    if (begin < end && !kernels::all_finite(output_, plan_.value_size)) return false;
    for (size_t row = 0; row < rows_; ++row) {
      if (factors[row] == 0 || begin >= end) {
        std::fill_n(output_ + row * stride, plan_.value_size, unseen());
      } else {
        kernels::scale_floats(output_ + row * stride, plan_.value_size, factors[row], output_ + row * stride);
      }
    }
    return true;
  }

 private:
  /// The weights and the output of a query that sees no key.
  float unseen() const { return layout_.form == AttentionForm::kDecomposed ? NAN : 0; }

  bool is_regular(size_t row, float factor) const {
    if (factor != 0 || layout_.form != AttentionForm::kDecomposed) return factor >= 0;
    // Unless the mask hides every key by itself, a score that it replaces may have been infinite.
    const float* mask = mask_of(row);
    return mask && std::all_of(mask, mask + keys_seen_by(row).second, [](float term) { return term == -INFINITY; });
  }

  /// Fills one row of the second output, if the call has one.
  void show_weights(size_t row, const float* numerators, float factor) const {
    if (call_.outputs.size() < 2) return;
    const auto keys = static_cast<size_t>(layout_.key.tokens);
    const auto [first, count] = keys_seen_by(row);
    float* weights =
        call_.output(1).as<float>() + ((batch_ * plan_.heads + head_) * plan_.queries + first_query_ + row) * keys;
    if (count < keys) kernels::zero_bytes(weights, keys * sizeof(float));
    kernels::scale_floats(numerators, count, factor == 0 ? unseen() : factor, weights + first);
  }

  size_t length() const { return static_cast<size_t>(visibility_.length); }

  /// The block's values follow its keys.
  float* packed_keys(size_t first) const {
    return packed_ + first / kBlockKeys * (plan_.key_block + plan_.value_block);
  }

  /// The first of them, and their count.
  std::pair<size_t, size_t> keys_seen_by(size_t row) const {
    const size_t first = visibility_.first(first_query_ + row);
    return {first, visibility_.last(first_query_ + row) - first};
  }

  /// One query's mask as floats, from the first key that it sees.
  const float* mask_of(size_t row) const {
    const Tensor* mask = call_.optional(kMask);
    if (!mask) return nullptr;
    const auto [first, count] = keys_seen_by(row);
    const Shape& strides = plan_.mask_strides;
    const auto at = static_cast<size_t>(batch_ * strides[0] + head_ * strides[1] + (first_query_ + row) * strides[2] +
                                        first * strides[3]);
    const bool is_per_key = strides[3] != 0;
    if (mask->type == ElementType::kBool) {
      kernels::mask_from_flags(mask->as<uint8_t>() + at, is_per_key ? count : 1, mask_row_);
    } else if (is_per_key) {
      return mask->as<float>() + at;
    } else {
      *mask_row_ = mask->as<float>()[at];
    }
    if (!is_per_key) std::fill_n(mask_row_ + 1, count, *mask_row_);
    return mask_row_;
  }

  float weigh(size_t row, float* products) const {
    const Tensor* sinks = call_.optional(kSinks);
    return kernels::weigh_keys(
        {layout_.scale, layout_.softcap, mask_of(row), sinks ? sinks->as<float>()[head_] : -INFINITY}, products,
        keys_seen_by(row).second);
  }

  const AttentionPlan& plan_;
  const AttentionLayout& layout_;
  const OpCall& call_;
  size_t batch_;
  size_t head_;
  size_t first_query_;
  size_t rows_;
  Visibility visibility_;
  const float* queries_;
  const float* keys_;
  const float* values_;
  float* output_;
  float* packed_;
  float* mask_row_;
  float* scores_;
};

void run_attention(const AttentionPlan& plan, const RunContext& context) {
  // For each thread, one more than the number of the key head that it has packed.
  size_t packed[kMaxThreads] = {};
  std::atomic<bool> is_finite = true;
  plan.split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
    float* scratch = reinterpret_cast<float*>(context.scratch) + thread.index * plan.thread_scratch;
    for (size_t item = begin; item < end; ++item) {
      const QueryTile tile(plan, context.call, item, scratch);
      if (!plan.packs) {
        if (!tile.run_unpacked()) is_finite = false;
        continue;
      }
      const size_t key_head = item / plan.tiles / plan.group + 1;
      if (std::exchange(packed[thread.index], key_head) != key_head) tile.pack();
      if (!tile.run_packed()) is_finite = false;
    }
  });
  if (!is_finite) evaluate_reference(context.call);
}

class AttentionKernel final : public Kernel {
 public:
  explicit AttentionKernel(const TileChoice& tile) : tile_(tile) { omits_outputs = true; }

  Task plan(const OpCall& call, int threads) const override {
    if (call.input(kKey).count() == 0 || call.input(kValue).count() == 0) return reference_task();
    const AttentionPlan plan(call, tile_, threads);
    return {.name = plan.packs ? "attention_f32_tiled" : "attention_f32_rows",
            .run = [plan](const RunContext& context) { run_attention(plan, context); },
            .scratch_bytes = static_cast<int64_t>(plan.thread_scratch) * plan.split.threads * int64_t{sizeof(float)}};
  }

 private:
  TileChoice tile_;
};

}  // namespace

KernelPtr compile_attention(const KernelRequest& request) {
  const bool is_covered =
      request.node.outputs.size() == 1 || request.attributes()[attr::scores] == ScoreStage::kSoftmax;
  return is_covered ? std::make_unique<AttentionKernel>(request.settings.tile) : nullptr;
}

}  // namespace lanewise

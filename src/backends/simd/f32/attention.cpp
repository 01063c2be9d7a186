// Attention holds the scores of one tile of queries at a time, so its memory grows with the number of keys only.
// Where a NaN or an infinity turns up, it matters just how a key is hidden, so the reference kernel takes over.

#include "kernels/f32/attention.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "backends/simd/f32/attention_rows.h"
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
struct AttentionPlan : AttentionWeights {
  AttentionPlan(const AttentionWeights& weights, const TileChoice& product_tile, int threads);

  TileChoice tile;
  size_t heads;
  /// The query heads that share a key head.
  size_t group;
  size_t queries;
  size_t size;
  size_t value_size;
  size_t tiles;
  /// In floats, as are the sizes below.
  /// A few keys may each be as long as an image, so a lone block has room for no more than there are.
  size_t block_keys;
  size_t key_block;
  size_t value_block;
  size_t packed_size = 0;
  size_t thread_scratch = 0;
  WorkSplit split;
};

AttentionPlan::AttentionPlan(const AttentionWeights& weights, const TileChoice& product_tile, int threads)
    : AttentionWeights(weights),
      tile(product_tile),
      heads(static_cast<size_t>(layout.query.heads)),
      group(static_cast<size_t>(layout.query.heads / layout.key.heads)),
      queries(static_cast<size_t>(layout.query.tokens)),
      size(static_cast<size_t>(layout.key.size)),
      value_size(static_cast<size_t>(layout.value.size)),
      tiles(ceil_div(queries, kTileQueries)),
      block_keys(std::min(kBlockKeys, round_up<size_t>(static_cast<size_t>(layout.key.tokens), 8))),
      key_block(kernels::packed_floats(size, block_keys)),
      value_block(kernels::packed_floats(block_keys, value_size)) {
  const auto floats_of = [](const Shape& shape) {
    return static_cast<size_t>(checked_byte_size(ElementType::kFloat32, shape)) / sizeof(float);
  };
  const int64_t blocks = ceil_div<int64_t>(layout.key.tokens, kBlockKeys);
  packed_size = floats_of({blocks, static_cast<int64_t>(block_keys) + 1, layout.key.size + layout.value.size + 4});
  const size_t score_rows = std::min(queries, kTileQueries);
  thread_scratch = round_up<size_t>(packed_size, 16) +
                   floats_of({static_cast<int64_t>(score_rows + 1), static_cast<int64_t>(score_stride)});
  const double cost = static_cast<double>(std::min(queries, kTileQueries)) * static_cast<double>(layout.key.tokens) *
                      (static_cast<double>(size + value_size) / 3 + 6);
  split = WorkSplit::of(static_cast<size_t>(layout.output.batch) * heads * tiles, cost, threads);
}

/// Computes one item in a thread's own scratch memory.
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

  /// False on meeting a NaN or an infinity.
  bool run() {
    const size_t last_seen = find_seen_keys();
    const size_t begin = visibility_.first(first_query_) / kBlockKeys * kBlockKeys;
    const size_t end = std::min(round_up(last_seen, kBlockKeys), length());
    // Of the last block, only the panels that some query sees.
    const size_t scored = std::min(round_up<size_t>(last_seen, 8), end);
    for (size_t first = begin; first < scored; first += kBlockKeys) {
      kernels::gemm(plan_.tile.now(), {.a = queries_,
                                       .a_stride = layout_.query.token_stride,
                                       .rows = rows_,
                                       .depth = plan_.size,
                                       .packed = packed_keys(first),
                                       .last_column = std::min(kBlockKeys, scored - first),
                                       .out = scores_ + first,
                                       .out_stride = plan_.score_stride});
    }
    float factors[kTileQueries];
    for (size_t row = 0; row < rows_; ++row) {
      const size_t first = seen_[row].first_key;
      const size_t count = seen_[row].key_count;
      float* scores = scores_ + row * plan_.score_stride;
      factors[row] = plan_.weigh(call_, seen_[row], scores + first, mask_row_);
      if (!(factors[row] >= 0)) return false;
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
        std::fill_n(output_ + row * stride, plan_.value_size, plan_.unseen());
      } else {
        kernels::scale_floats(output_ + row * stride, plan_.value_size, factors[row], output_ + row * stride);
      }
    }
    return true;
  }

 private:
  size_t length() const { return static_cast<size_t>(visibility_.length); }

  /// The block's values follow its keys.
  float* packed_keys(size_t first) const {
    return packed_ + first / kBlockKeys * (plan_.key_block + plan_.value_block);
  }

  /// Fills `seen_`, and returns where the last of its rows ends. Keys at the end that a mask hides are left out too, as
  /// those of a causal mask that is written out, unless a NaN or an infinity among them would show all the same.
  size_t find_seen_keys() {
    size_t counts[kTileQueries];
    size_t least_end = SIZE_MAX;
    size_t end = 0;
    bool is_cut = false;
    for (size_t row = 0; row < rows_; ++row) {
      const size_t first = visibility_.first(first_query_ + row);
      end = visibility_.last(first_query_ + row);
      seen_[row] = {batch_, head_, first_query_ + row, first, end - first};
      counts[row] = plan_.count_unmasked(call_, seen_[row]);
      is_cut |= counts[row] < end - first;
      least_end = std::min(least_end, first + counts[row]);
    }
    for (size_t key = least_end; is_cut && key < end; ++key) {
      is_cut = kernels::all_finite(keys_ + key * layout_.key.token_stride, plan_.size) &&
               kernels::all_finite(values_ + key * layout_.value.token_stride, plan_.value_size);
    }
    if (!is_cut) return end;
    end = 0;
    for (size_t row = 0; row < rows_; ++row) {
      seen_[row].key_count = counts[row];
      end = std::max(end, seen_[row].first_key + counts[row]);
    }
    return end;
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
  QueryRow seen_[kTileQueries];
};

void run_attention(const AttentionPlan& plan, const RunContext& context) {
  // For each thread, one more than the number of the key head that it has packed.
  size_t packed[kMaxThreads] = {};
  std::atomic<bool> is_finite = true;
  plan.split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
    float* scratch = reinterpret_cast<float*>(context.scratch) + thread.index * plan.thread_scratch;
    for (size_t item = begin; item < end; ++item) {
      QueryTile tile(plan, context.call, item, scratch);
      const size_t key_head = item / plan.tiles / plan.group + 1;
      if (std::exchange(packed[thread.index], key_head) != key_head) tile.pack();
      if (!tile.run()) is_finite = false;
    }
  });
  if (!is_finite) evaluate_reference(context.call);
}

/// The kernel for few queries keeps all their scores in scratch memory, where the tiled one keeps a tile's.
constexpr double kMaxScoresAtOnce = 1 << 25;

class AttentionKernel final : public Kernel {
 public:
  explicit AttentionKernel(const TileChoice& tile) : tile_(tile) { omits_outputs = true; }

  Task plan(const OpCall& call, int threads) const override {
    if (call.input(kKey).count() == 0 || call.input(kValue).count() == 0) return reference_task();
    const AttentionWeights weights(call);
    const AttentionLayout& layout = weights.layout;
    const int64_t queries = layout.query.tokens;
    const bool has_few = queries == 1 || queries * (layout.query.heads / layout.key.heads) <= kMaxUnpackedQueries;
    const double scores = static_cast<double>(layout.output.batch) * static_cast<double>(layout.query.heads) *
                          static_cast<double>(queries) * static_cast<double>(layout.key.tokens);
    if (has_few && scores <= kMaxScoresAtOnce && layout.key.size % 4 == 0 && layout.value.size % 4 == 0)
      return plan_attention_rows(weights, threads);
    const AttentionPlan plan(weights, tile_, threads);
    return {.name = "attention_f32_tiled",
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

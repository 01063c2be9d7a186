// The time goes to reading the keys and values, so all heads use a few of them before any reads on. Heads that share
// keys then fetch them once, and a cache that is stored token by token is read in order.

#include "backends/simd/f32/attention_rows.h"

#include <algorithm>
#include <atomic>

#include "backends/simd/parallel.h"
#include "base/checked.h"
#include "kernels/f32/attention.h"
#include "kernels/f32/reduce.h"
#include "kernels/fetch.h"

namespace lanewise {
namespace {

using enum AttentionLayout::Input;

/// These stay in the first-level cache while the queries take turns.
constexpr size_t kKeysAtOnce = 16;
/// Each span of keys has its own sum of values, so that threads can share a row and still add in one order.
constexpr size_t kSpanKeys = 256;

class AttentionRows {
 public:
  AttentionRows(const AttentionWeights& weights, int threads)
      : weights_(weights),
        heads_(static_cast<size_t>(weights.layout.query.heads)),
        key_heads_(static_cast<size_t>(weights.layout.key.heads)),
        queries_(static_cast<size_t>(weights.layout.query.tokens)),
        value_size_(static_cast<size_t>(weights.layout.value.size)),
        spans_(ceil_div(static_cast<size_t>(weights.layout.key.tokens), kSpanKeys)) {
    const AttentionLayout& layout = weights.layout;
    const auto batch = static_cast<size_t>(layout.output.batch);
    const auto keys = static_cast<double>(layout.key.tokens);
    const size_t rows_of_item = heads_ / key_heads_ * queries_;
    const double item_cost = std::min<double>(keys, kSpanKeys) * static_cast<double>(rows_of_item * value_size_);
    by_span_ = WorkSplit::of(batch * spans_ * key_heads_, item_cost, threads);
    by_row_ = WorkSplit::of(batch * heads_ * queries_, 6 * keys, threads);
    // A row has its scores, its spans' sums and its factor. Each thread has one more for a mask.
    row_floats_ = weights.score_stride + spans_ * value_size_ + 16;
  }

  int64_t scratch_bytes() const {
    const int64_t rows = static_cast<int64_t>(by_row_.count) + by_row_.threads;
    return checked_byte_size(ElementType::kFloat32, {rows, static_cast<int64_t>(row_floats_)});
  }

  void operator()(const RunContext& context) const {
    const OpCall& call = context.call;
    const AttentionLayout& layout = weights_.layout;
    auto* scratch = reinterpret_cast<float*>(context.scratch);
    const auto vectors = [&](size_t input, const Heads& heads, const QueryRow& row) {
      const size_t offset = heads.offset(row.batch, row.head / (heads_ / key_heads_), row.first_key);
      return kernels::TokenVectors{call.input(input).as<float>() + offset, heads.token_stride, row.key_count,
                                   static_cast<size_t>(heads.size)};
    };
    for_each_few_keys(context, kKey, [&](const QueryRow& row, float* scores) {
      const float* query = call.input(kQuery).as<float>() + layout.query.offset(row.batch, row.head, row.query);
      kernels::multiply_keys(query, vectors(kKey, layout.key, row), scores + row.first_key);
    });

    std::atomic<bool> is_regular = true;
    by_row_.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
      for (size_t index = begin; index < end; ++index) {
        const QueryRow row = row_at(call, index);
        float* scores = scratch + index * row_floats_;
        const float factor =
            weights_.weigh(call, row, scores + row.first_key, scratch + (by_row_.count + thread.index) * row_floats_);
        if (!(factor >= 0)) is_regular = false;
        std::fill_n(scores + weights_.score_stride, spans_ * value_size_, 0.0F);
        scores[row_floats_ - 1] = factor;
      }
    });
    if (!is_regular) return evaluate_reference(call);

    for_each_few_keys(context, kValue, [&](const QueryRow& row, float* scores) {
      float* sums = scores + weights_.score_stride + row.first_key / kSpanKeys * value_size_;
      kernels::mix_values(scores + row.first_key, vectors(kValue, layout.value, row), sums);
    });
    for (size_t index = 0; index < by_row_.count; ++index) {
      const float* row = scratch + index * row_floats_;
      const size_t offset =
          layout.output.offset(index / queries_ / heads_, index / queries_ % heads_, index % queries_);
      float* output = call.output().as<float>() + offset;
      const float factor = row[row_floats_ - 1];
      kernels::add_spans({row + weights_.score_stride, value_size_, spans_, value_size_}, factor, output);
      if (!kernels::all_finite(output, value_size_)) return evaluate_reference(call);
      if (factor == 0) std::fill_n(output, value_size_, weights_.unseen());
    }
  }

 private:
  QueryRow row_at(const OpCall& call, size_t index) const {
    const size_t batch = index / queries_ / heads_;
    const size_t query = index % queries_;
    const Visibility visibility = weights_.layout.visibility(call, batch);
    const size_t first = visibility.first(query);
    return {batch, index / queries_ % heads_, query, first, visibility.last(query) - first};
  }

  /// Calls `work` with each row, cut down to a few of the keys that it sees, and that row's scratch. `input` is what
  /// it reads.
  void for_each_few_keys(const RunContext& context, size_t input,
                         FunctionRef<void(const QueryRow&, float*)> work) const {
    const Heads& read = input == kKey ? weights_.layout.key : weights_.layout.value;
    const auto size = static_cast<size_t>(read.size);
    const size_t group = heads_ / key_heads_;
    by_span_.run(context.threads, [&](size_t item, size_t end, const ThreadInfo& /*thread*/) {
      while (item < end) {
        const size_t batch = item / key_heads_ / spans_;
        const size_t span_start = item / key_heads_ % spans_ * kSpanKeys;
        const size_t first_head = item % key_heads_ * group;
        const size_t taken = std::min(end - item, key_heads_ - item % key_heads_);
        const Visibility visibility = weights_.layout.visibility(context.call, batch);
        const size_t span_end = std::min(span_start + kSpanKeys, static_cast<size_t>(visibility.length));
        for (size_t key = span_start; key < span_end; key += kKeysAtOnce) {
          // Where a token's heads lie together, each head's products alone would jump through memory.
          if (read.head_stride == size && key + kKeysAtOnce > visibility.first(0)) {
            const float* data = context.call.input(input).as<float>() + read.offset(batch, first_head / group, key);
            kernels::fetch_runs(data, std::min(kKeysAtOnce, span_end - key), read.token_stride * sizeof(float),
                                taken * size * sizeof(float));
          }
          for (size_t query = 0; query < queries_; ++query) {
            const size_t first = std::max(key, visibility.first(query));
            const size_t last = std::min(key + kKeysAtOnce, visibility.last(query));
            for (size_t head = first_head; head < first_head + taken * group && first < last; ++head) {
              const size_t index = (batch * heads_ + head) * queries_ + query;
              work({batch, head, query, first, last - first},
                   reinterpret_cast<float*>(context.scratch) + index * row_floats_);
            }
          }
        }
        item += taken;
      }
    });
  }

  AttentionWeights weights_;
  size_t heads_;
  size_t key_heads_;
  size_t queries_;
  size_t value_size_;
  size_t spans_;
  size_t row_floats_;
  /// An item is one span of one key head.
  WorkSplit by_span_;
  WorkSplit by_row_;
};

}  // namespace

Task plan_attention_rows(const AttentionWeights& weights, int threads) {
  const AttentionRows rows(weights, threads);
  return {.name = "attention_f32_rows", .run = rows, .scratch_bytes = rows.scratch_bytes()};
}

}  // namespace lanewise

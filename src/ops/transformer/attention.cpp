#include "ops/transformer/attention.h"

#include <algorithm>
#include <cmath>

#include "ops/elements.h"
#include "ops/shape_rules.h"
#include "ops/transformer/ops.h"

namespace lanewise {
namespace {

using enum AttentionLayout::Input;

/// Reads an input with one number, or one for each batch entry.
int64_t entry_for(const Tensor& numbers, size_t batch_index) {
  return numbers.int_at(numbers.count() == 1 ? 0 : batch_index);
}

void sketch_attention(const Sketch& sketch) {
  expect_type(sketch, {kQuery, kKey, kValue, kSinks}, ElementType::kFloat32);
  expect_type(sketch, {kFilled}, ElementType::kBool);
  const Value* mask = sketch.optional(kMask);
  if (mask && mask->type != ElementType::kBool) expect_type(sketch, {kMask}, ElementType::kFloat32);
  // At any other stage, nothing would write the second output.
  sketch_with_rank(sketch, sketch.input(kQuery).rank());
}

void infer_attention(const OpCall& call) {
  const AttentionLayout layout(call);
  call.output().shape = layout.output_shape;
  if (call.outputs.size() > 1) call.output(1).shape = layout.scores;
}

/// Works through one query at a time, so that its memory is one row of scores.
class ReferenceAttention {
 public:
  explicit ReferenceAttention(const OpCall& call)
      : call_(call),
        layout_(call),
        scratch_(layout_.key.tokens),
        scores_(scratch_.data(), static_cast<size_t>(layout_.key.tokens)),
        shown_stage_(call.attributes()[attr::scores]) {
    if (const Tensor* mask = call.optional(kMask)) mask_strides_ = broadcast_strides(mask->shape, layout_.scores);
    if (const Tensor* flags = call.optional(kFilled)) filled_strides_ = broadcast_strides(flags->shape, layout_.scores);
  }

  void run() {
    for (batch_ = 0; batch_ < static_cast<size_t>(layout_.output.batch); ++batch_) {
      const Visibility visibility = layout_.visibility(call_, batch_);
      for (head_ = 0; head_ < static_cast<size_t>(layout_.query.heads); ++head_) {
        key_head_ = head_ / static_cast<size_t>(layout_.query.heads / layout_.key.heads);
        for (query_ = 0; query_ < static_cast<size_t>(layout_.query.tokens); ++query_, ++row_) {
          score();
          hide(visibility);
          normalize();
          mix_values();
        }
      }
    }
  }

 private:
  void show(ScoreStage stage) const {
    if (stage != shown_stage_ || call_.outputs.size() < 2) return;
    std::copy(scores_.begin(), scores_.end(), call_.output(1).as<float>() + row_ * scores_.size());
  }

  void score() const {
    const float* query = call_.input(kQuery).as<float>() + layout_.query.offset(batch_, head_, query_);
    for (size_t key = 0; key < scores_.size(); ++key) {
      const float* vector = call_.input(kKey).as<float>() + layout_.key.offset(batch_, key_head_, key);
      scores_[key] = layout_.scale * dot(query, vector, static_cast<size_t>(layout_.key.size));
    }
    show(ScoreStage::kScaled);
    if (layout_.softcap > 0) {
      for (float& score : scores_)
        score = static_cast<float>(layout_.softcap * std::tanh(double{score} / layout_.softcap));
    }
    show(ScoreStage::kCapped);
  }

  void hide(const Visibility& visibility) const {
    const size_t first = visibility.first(query_);
    const size_t last = visibility.last(query_);
    const Tensor* mask = call_.optional(kMask);
    const Tensor* filled = call_.optional(kFilled);
    const bool filled_if = call_.attributes()[attr::filled_if];
    for (size_t key = 0; key < scores_.size(); ++key) {
      const auto position = [&](const Shape& strides) {
        return static_cast<size_t>(batch_ * strides[0] + head_ * strides[1] + query_ * strides[2] + key * strides[3]);
      };
      if (filled && (filled->as<uint8_t>()[position(filled_strides_)] != 0) == filled_if) scores_[key] = 0;
      bool seen = key >= first && key < last;
      if (mask) {
        const size_t at = position(mask_strides_);
        if (mask->type == ElementType::kBool) {
          seen &= mask->as<uint8_t>()[at] != 0;
        } else {
          scores_[key] += mask->as<float>()[at];
        }
      }
      if (!seen) scores_[key] = -INFINITY;
    }
    show(ScoreStage::kMasked);
  }

  void normalize() const {
    const double sink = call_.optional(kSinks) ? call_.input(kSinks).real_at(head_) : -INFINITY;
    double largest = sink;
    for (const float score : scores_) largest = std::max<double>(largest, score);
    if (largest == -INFINITY && layout_.form == AttentionForm::kOperator) largest = 0;
    double sum = std::exp(sink - largest);
    for (float& score : scores_) sum += score = static_cast<float>(std::exp(score - largest));
    const bool sees_nothing = sum == 0 || (std::isnan(sum) && layout_.form == AttentionForm::kGuarded);
    for (float& score : scores_) score = sees_nothing ? 0 : static_cast<float>(score / sum);
    show(ScoreStage::kSoftmax);
  }

  void mix_values() const {
    const auto size = static_cast<size_t>(layout_.value.size);
    float* output = call_.output().as<float>() + layout_.output.offset(batch_, head_, query_);
    std::fill_n(output, size, 0.0F);
    for (size_t key = 0; key < scores_.size(); ++key) {
      // The unused part of a cache may hold anything.
      if (scores_[key] == 0 && layout_.form == AttentionForm::kOperator) continue;
      const float* value = call_.input(kValue).as<float>() + layout_.value.offset(batch_, key_head_, key);
      for (size_t i = 0; i < size; ++i) output[i] += scores_[key] * value[i];
    }
  }

  const OpCall& call_;
  AttentionLayout layout_;
  Scratch<float> scratch_;
  std::span<float> scores_;
  ScoreStage shown_stage_;
  Shape mask_strides_;
  Shape filled_strides_;
  size_t batch_ = 0;
  size_t head_ = 0;
  size_t key_head_ = 0;
  size_t query_ = 0;
  size_t row_ = 0;
};

double count_operations(const OpCall& call) {
  const AttentionLayout layout(call);
  auto operations = static_cast<double>(2 * (layout.key.size + layout.value.size));
  for (const int64_t dim : layout.scores) operations *= static_cast<double>(dim);
  return operations;
}

constexpr OpDef kOps[] = {
    {.type = ops::Attention,
     .min_inputs = 3,
     .max_inputs = 8,
     .max_outputs = 2,
     .sketch = sketch_attention,
     .infer = infer_attention,
     .evaluate = [](const OpCall& call) { ReferenceAttention(call).run(); },
     .operations = count_operations},
};

}  // namespace

Heads Heads::of(const Shape& shape, int64_t count, bool tokens_first, const char* role) {
  Heads heads;
  if (shape.rank() == 3) {
    if (count < 1 || (shape[2] != kUnknownDim && shape[2] % count != 0)) {
      fail(ErrorCode::kShapeMismatch, role, " has dims ", shape, ", which cannot be split into ", count, " heads");
    }
    heads = {shape[0], count, shape[1], shape[2] == kUnknownDim ? kUnknownDim : shape[2] / count};
    tokens_first = true;
  } else {
    expect_rank(shape, 4, role);
    heads = {shape[0], shape[tokens_first ? 2 : 1], shape[tokens_first ? 1 : 2], shape[3]};
  }
  const auto size = static_cast<size_t>(heads.size);
  heads.head_stride = tokens_first ? size : size * static_cast<size_t>(heads.tokens);
  heads.token_stride = tokens_first ? size * static_cast<size_t>(heads.heads) : size;
  heads.batch_stride =
      heads.batch == 1 ? 0 : size * static_cast<size_t>(heads.heads) * static_cast<size_t>(heads.tokens);
  return heads;
}

size_t Visibility::first(size_t query) const {
  if (window <= 0) return 0;
  return static_cast<size_t>(std::clamp<int64_t>(static_cast<int64_t>(query) + offset + 1 - window, 0, length));
}

size_t Visibility::last(size_t query) const {
  return static_cast<size_t>(causal ? std::clamp<int64_t>(static_cast<int64_t>(query) + offset + 1, 0, length)
                                    : length);
}

AttentionLayout::AttentionLayout(const OpCall& call) : form(call.attributes()[attr::form]) {
  const Attributes& attributes = call.attributes();
  const int64_t tokens_first = attributes[attr::tokens_first];
  const int64_t heads = attributes[attr::heads];
  const int64_t key_heads = attributes.has(attr::kv_heads) ? attributes[attr::kv_heads] : heads;
  const Shape& query_shape = call.input(kQuery).shape;
  query = Heads::of(query_shape, heads, (tokens_first & kQueryTokensFirst) != 0, "the query");
  key = Heads::of(call.input(kKey).shape, key_heads, (tokens_first & kKeyTokensFirst) != 0, "the key");
  value = Heads::of(call.input(kValue).shape, key_heads, (tokens_first & kValueTokensFirst) != 0, "the value");
  const Tensor* mask = call.optional(kMask);
  if (form != AttentionForm::kOperator) {
    broadcast_operands(mask ? mask->shape : Shape{}, attributes[attr::key_repeats]);
  }
  const bool heads_fit =
      std::min(query.heads, key.heads) == kUnknownDim || (key.heads > 0 && query.heads % key.heads == 0);
  if (!heads_fit || !dims_agree(query.size, key.size) || !dims_agree(key.heads, value.heads) ||
      !dims_agree(key.tokens, value.tokens)) {
    fail(ErrorCode::kShapeMismatch, "the query ", query_shape, ", the key ", call.input(kKey).shape, " and the value ",
         call.input(kValue).shape, " do not fit each other");
  }
  const int64_t mask_batch = mask && mask->rank() == 4 ? mask->shape[0] : 1;
  const int64_t batch = broadcast(broadcast({query.batch}, {key.batch}), broadcast({value.batch}, {mask_batch}))[0];
  scores = {batch, query.heads, query.tokens, key.tokens};
  for (const Tensor* each : {mask, call.optional(kFilled)}) {
    if (each) expect_broadcasts_to(each->shape, scores, "the mask");
  }
  for (const Tensor* numbers : {call.optional(kKeyLengths), call.optional(kOffsets)}) {
    if (numbers && dim_product(numbers->shape) != 1) expect_count(numbers, batch, "the list of lengths or offsets");
  }
  expect_count(call.optional(kSinks), query.heads, "the list of sinks");

  const bool output_tokens_first = (tokens_first & kOutputTokensFirst) != 0;
  output_shape = {batch, query.heads, query.tokens, value.size};
  if (output_tokens_first) std::swap(output_shape[1], output_shape[2]);
  if (query_shape.rank() == 3) output_shape = {batch, query.tokens, dim_product(query.heads, value.size)};
  output = Heads::of(output_shape, query.heads, output_tokens_first, "the output");

  scale = static_cast<float>(attributes.has(attr::scale)
                                 ? attributes[attr::scale]
                                 : 1 / std::sqrt(static_cast<double>(std::max<int64_t>(key.size, 1))));
  softcap = static_cast<float>(attributes[attr::softcap]);
  window = attributes[attr::window];
  causal = attributes[attr::causal];
}

void AttentionLayout::broadcast_operands(const Shape& mask, int64_t key_repeats) {
  const auto stretch = [](int64_t& count, size_t& stride, int64_t wanted) {
    if (count != 1) return;
    count = wanted;
    stride = 0;
  };
  const Shape keys{dim_product(key.heads, key_repeats), 1, key.tokens};
  const Shape values{dim_product(value.heads, key_repeats), 1, 1};
  const Shape all = broadcast(broadcast(broadcast({query.heads, query.tokens, 1}, keys), values), mask).padded_to(4);
  stretch(query.heads, query.head_stride, all[1]);
  stretch(query.tokens, query.token_stride, all[2]);
  stretch(key.tokens, key.token_stride, all[3]);
  stretch(key.heads, key.head_stride, value.heads);
  stretch(value.heads, value.head_stride, key.heads);
  if (all[1] == 0) key.heads = value.heads = 1;
}

Visibility AttentionLayout::visibility(const OpCall& call, size_t batch_index) const {
  const Tensor* lengths = call.optional(kKeyLengths);
  const int64_t length = lengths ? entry_for(*lengths, batch_index) : key.tokens;
  if (length < 0 || length > key.tokens) {
    fail(ErrorCode::kInvalidValue, "the key length ", length, " is out of range, as there are ", key.tokens, " keys");
  }
  const Tensor* offsets = call.optional(kOffsets);
  const int64_t offset = offsets ? entry_for(*offsets, batch_index) : std::max<int64_t>(length - query.tokens, 0);
  return {length, std::clamp<int64_t>(offset, INT32_MIN, INT32_MAX), std::min<int64_t>(window, INT32_MAX), causal};
}

std::span<const OpDef> attention_ops() { return kOps; }

}  // namespace lanewise

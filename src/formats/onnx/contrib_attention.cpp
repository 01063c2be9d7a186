// The attention operators of the domain com.microsoft, which Hugging Face exports use.

#include "formats/onnx/contrib_attention.h"

#include <cmath>

#include "formats/onnx/converters.h"
#include "ops/registry.h"
#include "ops/standard/ops.h"
#include "ops/transformer/attention.h"
#include "ops/transformer/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

int64_t head_count(SourceNode& node, const char* name) {
  constexpr int64_t kMaxHeads = 1 << 20;
  const int64_t heads = node.integer(name);
  if (heads < 1 || heads > kMaxHeads) fail(ErrorCode::kModelInvalid, "the attribute ", name, " is ", heads);
  return heads;
}

/// In this domain a scale of 0 means the default.
Attributes scale_and_heads(SourceNode& node, int64_t heads, int64_t kv_heads) {
  Attributes attributes = {{attr::heads, heads}, {attr::kv_heads, kv_heads}};
  if (const double scale = node.real("scale", 0); scale != 0) attributes.set({attr::scale, scale});
  return attributes;
}

/// Which keys are visible, as [batch, 1, queries or 1, keys]. `padding` holds a 0 or 1 for each key, or for each
/// query and key; or else each entry's end. A list of twice that length goes on with each entry's start, and any other
/// with offsets that only packed batches need.
Term visible_keys(const Term& padding, const Term& query, const Term& key) {
  const int rank = padding.known_rank();
  if (rank == 2) return unsqueeze(emit(ops::Greater, {padding, padding.scalar(0)}), {1, 2});
  if (rank == 3) return unsqueeze(emit(ops::Greater, {padding, padding.scalar(0)}), {1});
  if (rank != 1) fail(ErrorCode::kUnsupported, "a padding mask with ", rank, " axes is not supported");
  const Term batch = dim_of(query, 0);
  const Term bounds = reshape(cast(padding, kInt64), {-1, 1, 1, 1});
  const Term keys = count_to(dim_of(key, -2));
  const Term is_before_end = emit(ops::Less, {keys, slice(bounds, 0, 0, batch)});
  const Term has_starts = emit(ops::Equal, {dim_of(padding, 0), batch * 2});
  if (has_starts.known_scalar() == 0) return is_before_end;
  const Term starts = slice(bounds, 0, batch * -1) * cast(has_starts, kInt64);
  return emit(ops::And, {is_before_end, emit(ops::GreaterOrEqual, {keys, starts})});
}

/// In ONNX Runtime each query sees the keys up to its own position, but the last sees them all. That differs from a
/// causal mask only where there are more keys than queries, as when the graph has joined its past to them itself.
void show_all_to_last_query(AttentionInputs& inputs) {
  const Term queries = dim_of(inputs.query, 1);
  const Term keys = dim_of(inputs.key, -2);
  const Term differs = emit(ops::Greater, {keys, queries});
  if (differs.known_scalar() == 0) return;
  inputs.offsets = where(differs, keys, inputs.offsets);
  const auto positions = [&](const Term& count) { return count_to(where(differs, count, count.integer(1))); };
  const Term rows = unsqueeze(positions(queries), {1});
  const Term is_hidden =
      emit(ops::And, {emit(ops::Less, {rows, positions(keys)}), emit(ops::Less, {rows, queries - 1})});
  inputs.mask = add_optional(where(is_hidden, inputs.query.scalar(-HUGE_VAL), inputs.query.scalar(0)), inputs.mask);
}

/// What Attention and MultiHeadAttention share, once the past is joined to the keys and values.
Term attend(SourceNode& node, AttentionInputs inputs, const Term& padding, const Term& past_key) {
  const int64_t heads = head_count(node, "num_heads");
  const double filter = node.real("mask_filter_value", -10000);
  const Term& query = inputs.query;
  if (padding) {
    const Term penalty = where(visible_keys(padding, query, inputs.key), query.scalar(0), query.scalar(filter));
    inputs.mask = add_optional(penalty, inputs.mask);
  }
  Attributes attributes = scale_and_heads(node, heads, heads);
  attributes.set({attr::scores, ScoreStage::kMasked});
  if (node.flag("unidirectional")) {
    attributes.set({attr::causal, 1});
    inputs.offsets = past_key ? dim_of(past_key, 2) : query.ints({0});
    if (!past_key && node.is("MultiHeadAttention")) show_all_to_last_query(inputs);
  }
  return emit_attention(node, inputs, attributes);
}

/// One of the tensors that are packed as [batch, tokens, heads, parts, size], as [batch, tokens, heads * size].
Term unpack(const Term& packed, int64_t part) {
  return emit(ops::Reshape, {pick(packed, 3, part), packed.ints({0, 0, -1})});
}

/// The tables say how much of each head is rotated.
Term rotate(const Term& x, const Term& cos, const Term& sin, const Term& positions, int64_t heads, bool interleaved) {
  const int64_t half = cos.dim(-1);
  return emit(ops::RotaryEmbedding, {x, cos, sin, positions},
              {{attr::num_heads, heads},
               {attr::interleaved, interleaved},
               {attr::rotary_embedding_dim, half > 0 ? 2 * half : 0}});
}

Term convert_rotary_embedding(SourceNode& node) {
  node.require_value("scale", 1);
  node.require_value("is_packed_batching", 0);
  const Term& x = node.input();
  const Term& cos = node.input(2);
  const int64_t heads = node.integer("num_heads", 0);
  const bool interleaved = node.flag("interleaved");
  const int64_t rotated = node.integer("rotary_embedding_dim", 0);
  const auto fitted = [&](const Term& table) { return rotated > 0 ? slice(table, 1, 0, rotated / 2) : table; };
  if (heads != 0 || x.known_rank() == 4) {
    return rotate(x, fitted(cos), fitted(node.input(3)), node.input(1), heads, interleaved);
  }
  const Term split = emit(ops::Reshape, {x, sizes(x, {0, 0, -1, dim_of(cos, 1) * 2})});
  return merge_heads(rotate(transpose(split, {0, 2, 1, 3}), cos, node.input(3), node.input(1), 0, interleaved));
}

/// Normalises each head of [batch, tokens, heads * size] by its root mean square, if there are `weights`.
Term normalize_heads(const Term& x, const Term& weights, double epsilon) {
  if (!weights) return x;
  const Term split = emit(ops::Reshape, {x, sizes(x, {0, 0, -1, dim_of(weights, 0)})});
  const Term normalized =
      emit(ops::LayerNorm, {split, weights}, {{attr::line_axis, -1}, {attr::epsilon, epsilon}, {attr::rms, 1}});
  return emit(ops::Reshape, {normalized, x.ints({0, 0, -1})});
}

/// Sends the model to the module that has attention_variants.cpp.
void refuse_variant(bool is_variant) {
  if (is_variant) fail_not_linked("a rare form of attention");
}

Term convert_attention(SourceNode& node) {
  const Term padding = node.optional(projecting::kPadding);
  refuse_variant(node.flag("do_rotary") || node.flag("past_present_share_buffer") || (padding && padding.rank() == 4));
  node.ignore({"rotary_embedding_dim"});
  return projecting::attend_with_past(node, projecting::project(node));
}

Term convert_multi_head(SourceNode& node) {
  refuse_variant(node.inputs().size() > multi_head::kPastLength);
  return multi_head::convert(node);
}

Term convert_grouped(SourceNode& node) {
  node.ignore({"kv_cache_bit_width"});
  refuse_variant(node.text("k_quant_type", "NONE") != "NONE" || node.text("v_quant_type", "NONE") != "NONE" ||
                 node.flag("sliding_window_cache") || node.optional(grouped::kLengths));
  return grouped::convert(node, [](const Term& fresh, size_t) { return fresh; });
}

constexpr Converter kConverters[] = {
    {"com.microsoft.Attention", convert_attention},
    {"com.microsoft.GroupQueryAttention", convert_grouped},
    {"com.microsoft.MultiHeadAttention", convert_multi_head},
    {"com.microsoft.RotaryEmbedding", convert_rotary_embedding},
};

}  // namespace

AttentionInputs projecting::project(SourceNode& node) {
  const Term& weights = node.input(kWeights);
  const Term widths = node.has("qkv_hidden_sizes") ? weights.ints(node.ints("qkv_hidden_sizes"))
                                                   : expand(dim_of(weights, 1) / weights.integer(3), {3});
  const Term edges = emit(ops::CumSum, {sizes(widths, {0, widths}), widths.integer(0)});
  const auto part_of = [&](int64_t part) {
    const Term start = slice(edges, 0, part, part + 1);
    const Term end = slice(edges, 0, part + 1, part + 2);
    const Term bias = node.optional(kBias) ? slice(node.input(kBias), 0, start, end) : Term{};
    return emit(ops::MatMul, {node.input(kTokens), slice(weights, 1, start, end), bias});
  };
  return {part_of(0), part_of(1), part_of(2), node.optional(kAttentionBias)};
}

Term projecting::attend_with_past(SourceNode& node, AttentionInputs inputs) {
  const Term past = node.optional(kPast);
  const Term past_key = past ? pick(past, 0, 0) : Term{};
  if (past || node.wants_output(1)) {
    inputs.key = split_heads(inputs.key, head_count(node, "num_heads"));
    inputs.value = split_heads(inputs.value, head_count(node, "num_heads"));
    if (past) inputs.key = concat({past_key, inputs.key}, 2);
    if (past) inputs.value = concat({pick(past, 0, 1), inputs.value}, 2);
    node.set_output(1, concat({unsqueeze(inputs.key, {0}), unsqueeze(inputs.value, {0})}, 0));
  }
  return attend(node, inputs, node.optional(kPadding), past_key);
}

Term multi_head::convert(SourceNode& node) {
  AttentionInputs inputs{node.input(kQuery), node.optional(kKey), node.optional(kValue), node.optional(kAttentionBias)};
  if (!inputs.key) {
    inputs.query = unpack(node.input(kQuery), 0);
    inputs.key = unpack(node.input(kQuery), 1);
    inputs.value = unpack(node.input(kQuery), 2);
  } else if (!inputs.value) {
    inputs.key = unpack(node.input(kKey), 0);
    inputs.value = unpack(node.input(kKey), 1);
  }
  if (const Term bias = node.optional(kBias)) {
    const Term width = dim_of(inputs.query, 2);
    inputs.query = inputs.query + slice(bias, 0, 0, width);
    // Keys that are already split into heads come from a cache, and have their bias.
    if (inputs.key.known_rank() == 3) {
      inputs.key = inputs.key + slice(bias, 0, width, width * 2);
      inputs.value = inputs.value + slice(bias, 0, width * 2);
    }
  }
  const Term past_key = node.optional(kPastKey);
  if (past_key || node.wants_output(1) || node.wants_output(2)) {
    inputs.key = split_heads(inputs.key, head_count(node, "num_heads"));
    inputs.value = split_heads(inputs.value, head_count(node, "num_heads"));
    if (past_key) inputs.key = concat({past_key, inputs.key}, 2);
    if (past_key) inputs.value = concat({node.input(kPastValue), inputs.value}, 2);
    node.set_output(1, inputs.key);
    node.set_output(2, inputs.value);
  }
  return attend(node, inputs, node.optional(kPadding), past_key);
}

namespace grouped {

namespace {

AttentionInputs projections(SourceNode& node, int64_t heads, int64_t kv_heads) {
  AttentionInputs inputs{node.input(kQuery), node.optional(kKey), node.optional(kValue)};
  if (!inputs.key) {
    const Term packed = inputs.query;
    const Term head_size = dim_of(packed, 2) / packed.integer(heads + 2 * kv_heads);
    const Term widths = packed.ints({heads, kv_heads, kv_heads}) * head_size;
    const std::vector<Term> parts = emit_outputs(ops::Split, {packed, widths}, 3, {{attr::axis, 2}});
    inputs = {parts[0], parts[1], parts[2]};
  }
  const double epsilon = node.real("qk_norm_epsilon", 1e-6F);
  inputs.query = normalize_heads(inputs.query, node.optional(kQueryNorm), node.real("q_norm_epsilon", epsilon));
  inputs.key = normalize_heads(inputs.key, node.optional(kKeyNorm), node.real("k_norm_epsilon", epsilon));
  return inputs;
}

/// A first prompt counts up from the first of the given positions, and ignores the others.
Term given_positions(SourceNode& node, const Term& tokens) {
  const Term& given = node.input(kPositions);
  const Term is_first = emit(ops::Equal, {as_list(node.input(kTotalLength)), tokens});
  return where(is_first, slice(as_list(given), 0, 0, 1) + count_to(tokens), slice(given, -1, 0, tokens));
}

Attributes attributes_of(SourceNode& node, int64_t heads, int64_t kv_heads) {
  Attributes attributes = scale_and_heads(node, heads, kv_heads);
  attributes.set({attr::causal, node.integer("causal", 1)});
  attributes.set({attr::softcap, node.real("softcap", 0)});
  attributes.set({attr::scores, node.integer("qk_output", 0) == 2 ? ScoreStage::kSoftmax : ScoreStage::kMasked});
  if (const int64_t window = node.integer("local_window_size", -1); window > 0) attributes.set({attr::window, window});
  return attributes;
}

}  // namespace

Term convert(SourceNode& node, FunctionRef<Term(const Term& fresh, size_t which)> as_stored) {
  const int64_t heads = head_count(node, "num_heads");
  const int64_t kv_heads = head_count(node, "kv_num_heads");
  AttentionInputs inputs = projections(node, heads, kv_heads);
  const Term tokens = dim_of(inputs.query, 1);
  inputs.key_lengths = reshape(cast(node.input(kLastPositions), kInt64), {-1}) + 1;
  // A padded prompt has fewer keys than tokens, and starts at 0 all the same.
  inputs.offsets = emit(ops::Max, {inputs.key_lengths - tokens, tokens.integer(0)});

  const bool interleaved = node.flag("rotary_interleaved");
  if (node.flag("do_rotary")) {
    const Term positions = node.optional(kPositions) ? given_positions(node, tokens) : inputs.offsets;
    inputs.query = rotate(inputs.query, node.input(kCos), node.input(kSin), positions, heads, interleaved);
    inputs.key = rotate(inputs.key, node.input(kCos), node.input(kSin), positions, kv_heads, interleaved);
  }
  const Term total = to_scalar(node.input(kTotalLength));
  const auto cached = [&](size_t which, const Term& projected) {
    const Term past = node.optional(kPastKey + which);
    const Term fresh = as_stored(split_heads(projected, kv_heads), which);
    return emit(ops::WriteCache, {past ? past : slice(fresh, 2, 0, 0), fresh, inputs.offsets, total});
  };
  inputs.key = cached(0, inputs.key);
  inputs.value = cached(1, inputs.value);
  node.set_output(1, inputs.key);
  node.set_output(2, inputs.value);

  if (node.optional(kBias)) inputs.mask = extend_mask(node.input(kBias), dim_of(inputs.key, 2));
  inputs.sinks = node.optional(kSinks);
  if (node.integer("smooth_softmax", 0) == 1 && !inputs.sinks) inputs.sinks = expand(inputs.query.scalar(0), {heads});
  return emit_attention(node, inputs, attributes_of(node, heads, kv_heads));
}

}  // namespace grouped

std::span<const Converter> contrib_attention_converters() { return kConverters; }

}  // namespace lanewise::onnx

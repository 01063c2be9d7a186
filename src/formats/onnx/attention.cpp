#include "formats/onnx/attention.h"

#include <cmath>

#include "formats/onnx/converters.h"
#include "formats/onnx/loop.h"
#include "formats/onnx/scope.h"
#include "ops/standard/ops.h"
#include "ops/transformer/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

/// The mask's entry for a key that is hidden.
Term hidden_in(const Term& mask) { return mask.scalar(mask.type() == kBool ? 0 : -HUGE_VAL); }

/// Hides the keys that lie too far to the left or to the right of each query.
void apply_window(SourceNode& node, AttentionInputs& inputs) {
  const int64_t left = node.integer("left_window_size", -1);
  const int64_t right = node.integer("right_window_size", -1);
  if (left < 0 && right < 0) return;
  const Term queries = unsqueeze(count_to(dim_of(inputs.query, -2)), {1}) + reshape(inputs.offsets, {-1, 1, 1, 1});
  const Term distance = count_to(dim_of(inputs.key, -2)) - queries;
  const Term is_near =
      emit(ops::And, {emit(ops::GreaterOrEqual, {distance, distance.integer(left < 0 ? INT64_MIN : -left)}),
                      emit(ops::LessOrEqual, {distance, distance.integer(right < 0 ? INT64_MAX : right)})});
  inputs.mask = inputs.mask ? where(is_near, inputs.mask, hidden_in(inputs.mask)) : is_near;
}

Term convert_attention(SourceNode& node) {
  enum Input : uint8_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyLengths };
  node.ignore({"softmax_precision"});
  const int64_t heads = node.integer("q_num_heads", 0);
  const int64_t kv_heads = node.integer("kv_num_heads", 0);
  const Term& query = node.input(kQuery);
  AttentionInputs inputs{query, node.input(kKey), node.input(kValue), node.optional(kMask), node.optional(kKeyLengths)};
  if (node.optional(kPastKey) || node.wants_output(1) || node.wants_output(2)) {
    inputs.key = split_heads(inputs.key, kv_heads);
    inputs.value = split_heads(inputs.value, kv_heads);
  }
  inputs.offsets = inputs.key_lengths ? inputs.key_lengths - dim_of(query, -2) : query.ints({0});
  if (node.optional(kPastKey)) {
    inputs.key = concat({node.input(kPastKey), inputs.key}, 2);
    inputs.value = concat({node.input(kPastValue), inputs.value}, 2);
    inputs.offsets = dim_of(node.input(kPastKey), 2);
  }
  node.set_output(1, inputs.key);
  node.set_output(2, inputs.value);
  if (inputs.mask && node.opset() >= 24) inputs.mask = extend_mask(inputs.mask, dim_of(inputs.key, -2));
  apply_window(node, inputs);

  Attributes attributes = node.copy({attr::scale, attr::softcap});
  if (heads != 0) attributes.set({attr::heads, heads});
  if (kv_heads != 0) attributes.set({attr::kv_heads, kv_heads});
  attributes.set({attr::causal, node.flag("is_causal")});
  const int64_t stage = node.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > static_cast<int64_t>(ScoreStage::kSoftmax)) {
    fail(ErrorCode::kModelInvalid, "the mode of its scores is ", stage, ", but must be from 0 to 3");
  }
  attributes.set({attr::scores, static_cast<ScoreStage>(stage)});
  if (!node.flag("is_causal")) inputs.offsets = {};
  return emit_attention(node, inputs, attributes);
}

Term modified(SourceNode& node, const char* name, const Term& x) {
  if (!node.has(name)) return x;
  const std::vector<Term> outputs = convert_subgraph(node, name, node.scope().frame(), {&x, 1});
  if (outputs.size() != 1) fail(ErrorCode::kModelInvalid, name, " has ", outputs.size(), " outputs, but needs one");
  return outputs[0];
}

Term convert_flex_attention(SourceNode& node) {
  const Term& query = node.input();
  const DataType type = node.data_type("softmax_precision", {query.type()});
  const Term sources = count_to(dim_of(query, 1)) / (dim_of(query, 1) / dim_of(node.input(1), 1));
  const auto for_each_query_head = [&](const Term& x) {
    return emit(ops::Gather, {cast(x, type), sources}, {{attr::axis, 1}});
  };
  const Term products =
      emit(ops::MatMul, {cast(query, type), for_each_query_head(node.input(1))}, {{attr::transpose_b, 1}});
  const Term scores =
      node.has("scale") ? products * node.real("scale", 1) : products / emit(ops::Sqrt, {cast(dim_of(query, 3), type)});
  const Term probabilities = modified(node, "prob_mod", emit(ops::Softmax, {modified(node, "score_mod", scores)}));
  return cast(emit(ops::MatMul, {probabilities, for_each_query_head(node.input(2))}), query.data_type());
}

Term convert_rotary_embedding(SourceNode& node) {
  return convert_with(node, {attr::interleaved, attr::num_heads, attr::rotary_embedding_dim});
}

Term convert_tensor_scatter(SourceNode& node) {
  return emit(
      ops::WriteCache, {node.input(), node.input(1), node.optional(2)},
      {{attr::cache_axis, node.integer("axis", -2)}, {attr::circular, node.choice("mode", {"linear", "circular"})}});
}

constexpr Converter kConverters[] = {
    {"Attention", convert_attention},
    {"RotaryEmbedding", convert_rotary_embedding, ops::RotaryEmbedding},
    {"TensorScatter", convert_tensor_scatter},
    {"ai.onnx.preview.FlexAttention", convert_flex_attention},
};

}  // namespace

Term split_heads(const Term& x, int64_t heads) {
  if (x.rank() == 4 || (x.rank() < 0 && heads == 0)) return x;
  if (heads < 1) fail(ErrorCode::kModelInvalid, "its count of heads is ", heads, ", but must be positive");
  const Term shape = sizes(x, {0, 0, heads, dim_of(x, 2) / x.integer(heads)});
  return transpose(emit(ops::Reshape, {x, shape}), {0, 2, 1, 3});
}

Term merge_heads(const Term& x) {
  return emit(ops::Reshape, {transpose(x, {0, 2, 1, 3}), sizes(x, {0, 0, dim_of(x, 1) * dim_of(x, 3)})});
}

Term extend_mask(const Term& mask, const Term& keys) {
  const Term missing = keys - dim_of(mask, -1);
  if (missing.known_scalar() == 0) return mask;
  return emit(ops::Pad, {mask, sizes(mask, {0, missing}), hidden_in(mask), mask.ints({-1})});
}

Term emit_attention(SourceNode& node, const AttentionInputs& inputs, const Attributes& attributes) {
  constexpr size_t kScoresOutput = 3;
  const Term mask = inputs.mask && inputs.mask.type() != kBool ? cast(inputs.mask, kFloat32) : inputs.mask;
  std::vector<Term> outputs =
      emit_outputs(ops::Attention,
                   {cast(inputs.query, kFloat32), cast(inputs.key, kFloat32), cast(inputs.value, kFloat32), mask,
                    inputs.key_lengths, inputs.offsets, cast(inputs.sinks, kFloat32)},
                   node.wants_output(kScoresOutput) ? 2 : 1, attributes);
  for (Term& output : outputs) {
    output = cast(output, inputs.query.type());
    output.narrow = inputs.query.narrow;
  }
  node.set_output(kScoresOutput, outputs.back());
  return outputs[0];
}

std::span<const Converter> attention_converters() { return kConverters; }

}  // namespace lanewise::onnx

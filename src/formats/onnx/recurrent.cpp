#include "ops/standard/recurrent.h"

#include <algorithm>
#include <cctype>

#include "formats/onnx/attention.h"
#include "formats/onnx/converters.h"
#include "formats/onnx/loop.h"
#include "formats/onnx/quantized.h"
#include "formats/onnx/scope.h"
#include "formats/onnx/windows.h"
#include "ops/quantized/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

struct ActivationEntry {
  std::string_view name;
  Activation activation;
  /// How many of alpha and beta it takes from the node's lists.
  int parameters = 0;
  float alpha = 0;
  float beta = 0;
};

constexpr ActivationEntry kActivations[] = {
    {"sigmoid", Activation::kSigmoid},
    {"tanh", Activation::kTanh},
    {"relu", Activation::kRelu},
    {"affine", Activation::kAffine, 2, 1, 0},
    {"leakyrelu", Activation::kLeakyRelu, 1, 0.01F},
    {"thresholdedrelu", Activation::kThresholdedRelu, 1, 1},
    {"scaledtanh", Activation::kScaledTanh, 2, 1, 1},
    {"hardsigmoid", Activation::kHardSigmoid, 2, 0.2F, 0.5F},
    {"elu", Activation::kElu, 1, 1},
    {"softsign", Activation::kSoftsign},
    {"softplus", Activation::kSoftplus},
};

const ActivationEntry& activation_named(const std::string& name) {
  const auto is_same_letter = [](unsigned char given, char lower) { return std::tolower(given) == lower; };
  for (const ActivationEntry& entry : kActivations) {
    if (std::ranges::equal(name, entry.name, is_same_letter)) return entry;
  }
  fail(ErrorCode::kUnsupported, "the activation ", Quoted{name}, " is not supported");
}

Attributes layer_attributes(SourceNode& node) {
  // The weights tell the first, and the list of outputs the second.
  node.ignore({"hidden_size", "output_sequence"});
  Attributes attributes = node.copy({attr::direction, attr::clip, attr::linear_before_reset, attr::input_forget});
  const std::vector<float> alphas = node.reals("activation_alpha");
  const std::vector<float> betas = node.reals("activation_beta");
  size_t next_alpha = 0;
  size_t next_beta = 0;
  std::vector<float> rows;
  for (const std::string& name : node.texts("activations")) {
    const ActivationEntry& entry = activation_named(name);
    rows.push_back(static_cast<float>(entry.activation));
    rows.push_back(entry.parameters >= 1 && next_alpha < alphas.size() ? alphas[next_alpha++] : entry.alpha);
    rows.push_back(entry.parameters >= 2 && next_beta < betas.size() ? betas[next_beta++] : entry.beta);
  }
  if (!rows.empty())
    attributes.set({attr::activations, Tensor::copy_of(kFloat32, {std::ssize(rows) / 3, 3}, rows.data())});
  return attributes;
}

Term convert_layer(SourceNode& node) {
  enum Input : uint8_t { kSteps, kLengths = 4, kHidden, kCell };
  const bool is_batch_first = node.flag("layout");
  std::vector<Term> inputs(node.inputs().begin(), node.inputs().end());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i] || i == kLengths) continue;
    if (inputs[i].type() == kFloat64) inputs[i] = cast(inputs[i], kFloat32);
    if (is_batch_first && (i == kSteps || i == kHidden || i == kCell)) inputs[i] = transpose(inputs[i], {1, 0, 2});
  }
  std::vector<Term> outputs = emit_outputs(node.graph_op(), inputs, node.output_count(), layer_attributes(node));
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (is_batch_first) outputs[i] = transpose(outputs[i], i == 0 ? Shape{2, 0, 1, 3} : Shape{1, 0, 2});
    if (node.input().type() == kFloat64) outputs[i] = cast(outputs[i], kFloat64);
  }
  return node.set_outputs(outputs);
}

/// Its two matrices are [directions, inputs, gates], with a scale for each direction or for each of its gates.
Term convert_dynamic_lstm(SourceNode& node) {
  constexpr size_t kW = RecurrentLayer::kW;
  constexpr size_t kFirstScale = 8;
  std::vector<Term> inputs;
  for (size_t i = 0; i < kFirstScale; ++i) inputs.push_back(node.optional(i));
  // The scales and the zero points, for each gate of each matrix.
  std::vector<Term> parameters[2];
  for (size_t matrix = 0; matrix < 2; ++matrix) {
    const Term& stored = inputs[kW + matrix] = transpose(node.input(kW + matrix), {0, 2, 1});
    for (size_t i = 0; i < 2; ++i) {
      const Term given = reshape(node.input(kFirstScale + 2 * matrix + i), {dim_of(stored, 0), -1, 1});
      parameters[i].push_back(expand(given, {dims_of(stored, 0, 2), 1}));
    }
  }
  const Term scales = reshape(concat(parameters[0], 0), {-1});
  const Scaling columns{scales, reshape(concat(parameters[1], 0), {-1}), 0};
  Attributes attributes = layer_attributes(node);
  const QuantizationPtr known = columns.known(scales, inputs[kW].type());
  if (known) attributes.set({attr::weights, known});
  // With scales that come from the run, the layer runs in floats.
  for (size_t matrix = 0; !known && matrix < 2; ++matrix) {
    inputs[kW + matrix] =
        (cast(inputs[kW + matrix], kFloat32) - cast(parameters[1][matrix], kFloat32)) * parameters[0][matrix];
  }
  return node.set_outputs(
      emit_outputs(known ? ops::DynamicQuantizedLSTM : ops::LSTM, inputs, node.output_count(), attributes));
}

Term convert_causal_conv(SourceNode& node) {
  const Term& x = node.input();
  const Term& weights = node.input(1);
  node.require_value("ndim", 1);
  for (const char* name : {"channels_last", "state_window"}) node.require_value(name, 0);
  const int64_t dilation = node.integer("dilation", 1);
  const Term remembered = (dim_of(weights, 2) + -1) * static_cast<double>(dilation);
  const Term past = node.optional(3) ? node.input(3) : expand(x.scalar(0), {dims_of(x, 0, 2), remembered});
  const Term whole = concat({past, x}, 2);
  node.set_output(1, slice(whole, 2, dim_of(x, 2)));
  const int64_t channels = std::max(weights.dim(0), x.dim(1));
  if (channels == kUnknownDim) fail(ErrorCode::kUnsupported, "its count of channels must be known at load");
  const Term y = emit(ops::Conv, {channels_last(whole, 3), channels_last(weights, 3), node.optional(2)},
                      {{attr::groups, channels}, {attr::dilations, Shape{dilation}}});
  return channels_first(node.choice("activation", {"none", "silu", "swish"}) == 0 ? y : emit(ops::Silu, {y}), 3);
}

/// Repeats each head of [batch, heads, tokens, size] until there are `heads`.
Term with_heads(const Term& x, int64_t heads) {
  if (x.dim(1) == heads) return x;
  return emit(ops::Gather, {x, count_to(x.integer(heads)) * dim_of(x, 1) / x.integer(heads)}, {{attr::axis, 1}});
}

Term convert_linear_attention(SourceNode& node) {
  enum Input : uint8_t { kQuery, kKey, kValue, kState, kDecay, kRate };
  enum Rule : uint8_t { kGatedDelta, kGated, kDelta, kLinear };
  node.ignore({"chunk_size"});
  node.require_value("state_window", 0);
  const int rule = node.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  const int64_t key_heads = node.integer("kv_num_heads");
  const int64_t heads = node.integer("v_num_heads", 0) > 0 ? node.integer("v_num_heads") : key_heads;
  const int64_t query_heads = node.integer("q_num_heads");
  const Term values = split_heads(node.input(kValue), heads);
  Term queries = split_heads(node.input(kQuery), query_heads);
  const Term& given = node.input(kKey);
  const Term split = reshape(given, {dims_of(given, 0, 2), dim_of(given, 2) / dim_of(queries, 3), dim_of(queries, 3)});
  const Term keys = with_heads(transpose(split, {0, 2, 1, 3}), heads);
  if (query_heads < heads) queries = with_heads(queries, heads);
  const Term state_dims = sizes(keys, {dims_of(keys, 0, 2), dim_of(keys, 3), dim_of(values, 3)});
  const Term initial =
      node.optional(kState) ? cast(node.input(kState), keys.type()) : expand(keys.scalar(0), {state_dims});

  LoopBuilder loop(node.scope().frame(), to_scalar(dim_of(keys, 2)), {}, {&initial, 1});
  Term state = reshape(loop.carried()[0], {loop.body().reach(state_dims)});
  if (rule == kGatedDelta || rule == kGated) {
    state = state * unsqueeze(loop.pick(emit(ops::Exp, {split_heads(node.input(kDecay), heads)}), 2), {3});
  }
  const Term key = loop.pick(keys, 2);
  Term update = unsqueeze(loop.pick(values, 2), {2});
  if (rule == kGatedDelta || rule == kDelta) {
    update =
        (update - emit(ops::MatMul, {unsqueeze(key, {2}), state})) * unsqueeze(loop.pick(node.input(kRate), 1), {2, 3});
  }
  state = state + unsqueeze(key, {3}) * update;
  const Term query = reshape(loop.pick(queries, 2), {dims_of(state, 0, 2), -1, dim_of(state, 2)});
  const Term results[] = {state, emit(ops::Flatten, {emit(ops::MatMul, {query, state})}, {{attr::flatten_axis, 1}})};
  const std::vector<Term> outputs = loop.finish(results);

  node.set_output(1, outputs[0]);
  const Term unscaled = transpose(outputs[1], {1, 0, 2});
  const double scale = node.real("scale", 0);
  return scale != 0 ? unscaled * scale : unscaled / emit(ops::Sqrt, {cast(dim_of(keys, 3), keys.type())});
}

constexpr Converter kConverters[] = {
    {"CausalConvWithState", convert_causal_conv},
    {"GRU", convert_layer, ops::GRU},
    {"LSTM", convert_layer, ops::LSTM},
    {"LinearAttention", convert_linear_attention},
    {"RNN", convert_layer, ops::RNN},
    {"com.microsoft.CausalConvWithState", convert_causal_conv},
    {"com.microsoft.DynamicQuantizeLSTM", convert_dynamic_lstm},
    {"com.microsoft.LinearAttention", convert_linear_attention},
};

}  // namespace

std::span<const Converter> recurrent_converters() { return kConverters; }

}  // namespace lanewise::onnx

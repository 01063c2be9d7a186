// What ONNX Runtime's optimiser makes of several operators, spelt as those operators again.

#include <algorithm>
#include <cfloat>

#include "formats/onnx/converters.h"
#include "formats/onnx/windows.h"
#include "ops/standard/ops.h"

namespace lanewise::onnx {
namespace {

Term scaled_tanh(const Term& x, double alpha, double beta) { return emit(ops::Tanh, {x * beta}) * alpha; }
Term scaled_softplus(const Term& x, double alpha, double beta) { return emit(ops::Softplus, {x * beta}) * alpha; }

/// `parameters` are the activation's attributes in their usual order. One that is absent has its default.
Term activated(const Term& x, std::string_view name, std::span<const std::optional<double>, 2> parameters) {
  const auto first = [&](double fallback) { return parameters[0].value_or(fallback); };
  const auto second = [&](double fallback) { return parameters[1].value_or(fallback); };
  if (name.empty()) return x;
  if (name == "Relu") return emit(ops::Clip, {x}, {{attr::min, 0.0}});
  if (name == "Clip") return emit(ops::Clip, {x}, {{attr::min, first(-FLT_MAX)}, {attr::max, second(FLT_MAX)}});
  if (name == "LeakyRelu") return emit(ops::PRelu, {x, x.scalar(first(0.01F))});
  if (name == "Sigmoid") return emit(ops::Sigmoid, {x});
  if (name == "Tanh") return emit(ops::Tanh, {x});
  if (name == "HardSigmoid")
    return emit(ops::HardSigmoid, {x}, {{attr::slope, first(0.2F)}, {attr::offset, second(0.5)}});
  if (name == "HardSwish") return emit(ops::HardSwish, {x});
  if (name == "Elu") return emit(ops::Elu, {x}, {{attr::alpha, first(1)}});
  if (name == "Selu") return emit(ops::Elu, {x}, {{attr::alpha, first(1.67326324F)}}) * second(1.05070102F);
  if (name == "Softplus") return emit(ops::Softplus, {x});
  if (name == "Softsign") return x / (emit(ops::Abs, {x}) + 1);
  if (name == "ThresholdedRelu") return where(emit(ops::Greater, {x, x.scalar(first(1))}), x, x.scalar(0));
  if (name == "ScaledTanh") return scaled_tanh(x, first(1), second(1));
  if (name == "ParametricSoftplus") return scaled_softplus(x, first(1), second(1));
  fail(ErrorCode::kUnsupported, "the activation ", Quoted{name}, " is not supported");
}

Term convert_conv(SourceNode& node) {
  enum Input : uint8_t { kImage, kWeights, kBias, kAddend };
  const bool is_last = node.is("NhwcFusedConv");
  const Term addend = node.optional(kAddend);
  const int rank = convolution_rank(node, node.input(kWeights));
  const Term image = is_last ? channels_first(node.input(), rank) : node.input();
  const Term y = convert_as(node, "Conv", {image, node.input(kWeights), node.optional(kBias)});
  const std::vector<float> listed = node.reals("activation_params");
  std::optional<double> parameters[2];
  std::copy_n(listed.begin(), std::min<size_t>(listed.size(), 2), parameters);
  return activated(add_optional(is_last ? channels_last(y, rank) : y, addend), node.text("activation"), parameters);
}

/// Selu's second attribute is gamma, and that of the others beta.
Term convert_product(SourceNode& node) {
  const auto parameter = [&](const char* name) {
    return node.has(name) ? std::optional(node.real(name, 0)) : std::nullopt;
  };
  const std::string_view activation = node.text("activation");
  const std::optional<double> beta = parameter("activation_beta");
  const std::optional<double> gamma = parameter("activation_gamma");
  const std::optional<double> parameters[] = {parameter("activation_alpha"), activation == "Selu" ? gamma : beta};
  return activated(convert_as(node, "Gemm"), activation, parameters);
}

Term convert_transposed_product(SourceNode& node) { return convert_as(node, "com.microsoft.FusedMatMul"); }

Term convert_product_with_gelu(SourceNode& node) {
  return emit(ops::GeluTanh, {emit(ops::MatMul, {node.input(), node.input(1), node.optional(2)})});
}

Term convert_bias_add(SourceNode& node) { return node.input() + node.input(1) + node.input(2); }

Term convert_split_gelu(SourceNode& node) {
  const std::vector<Term> halves = emit_outputs(ops::Split, {node.input() + node.input(1)}, 2, {{attr::axis, -1}});
  return halves[0] * emit(ops::Gelu, {halves[1]});
}

/// The two activations that outlived their own operators inside FusedGemm.
Term convert_activation(SourceNode& node) {
  const double alpha = node.real("alpha", 1);
  return (node.is("ScaledTanh") ? scaled_tanh : scaled_softplus)(node.input(), alpha, node.real("beta", 1));
}

constexpr Converter kConverters[] = {
    {"ParametricSoftplus", convert_activation},
    {"ScaledTanh", convert_activation},
    {"com.microsoft.BiasAdd", convert_bias_add},
    {"com.microsoft.BiasSplitGelu", convert_split_gelu},
    {"com.microsoft.FusedConv", convert_conv},
    {"com.microsoft.FusedGemm", convert_product},
    {"com.microsoft.GemmFastGelu", convert_product_with_gelu},
    {"com.microsoft.NhwcFusedConv", convert_conv},
    {"com.microsoft.TransposeMatMul", convert_transposed_product},
};

}  // namespace

std::span<const Converter> fused_converters() { return kConverters; }

}  // namespace lanewise::onnx

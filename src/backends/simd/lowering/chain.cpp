#include "backends/simd/lowering/chain.h"

#include <algorithm>
#include <cmath>

#include "ops/standard/ops.h"

namespace lanewise {

const kernels::ElementwiseFunction* vector_function_of(OpRef op) {
  using namespace kernels;
  static constexpr std::pair<OpRef, const ElementwiseFunction*> kFunctions[] = {
      {ops::Add, &kAdd},
      {ops::Sub, &kSub},
      {ops::Mul, &kMul},
      {ops::Div, &kDiv},
      {ops::Min, &kMin},
      {ops::Max, &kMax},
      {ops::PRelu, &kPRelu},
      {ops::Abs, &kAbs},
      {ops::Neg, &kNeg},
      {ops::Floor, &kFloor},
      {ops::Sqrt, &kSqrt},
      {ops::Reciprocal, &kReciprocal},
      {ops::HardSwish, &kHardSwish},
      {ops::Exp, &kExp},
      {ops::Sigmoid, &kSigmoid},
      {ops::Silu, &kSilu},
      {ops::Tanh, &kTanh},
      {ops::Erf, &kErf},
      {ops::Gelu, &kGelu},
      {ops::GeluTanh, &kGeluTanh},
      {ops::Clip, &kClip},
      {ops::HardSigmoid, &kHardSigmoid},
      {ops::Elu, &kElu},
  };
  for (const auto& [computed, function] : kFunctions) {
    if (computed == op) return function;
  }
  return nullptr;
}

std::optional<Chain::Link> Chain::link_for(const Graph& graph, const Node& node) {
  const kernels::ElementwiseFunction* function = vector_function_of(node.type);
  const auto is_float32 = [&](ValueId id) { return graph.values[id].type == ElementType::kFloat32; };
  if (!function || !std::ranges::all_of(node.inputs, is_float32)) return std::nullopt;

  const auto real = [&](const Key<double>& key) { return static_cast<float>(node.attributes[key]); };
  if (node.is(ops::Clip)) return Link{.function = function, .first = real(attr::min), .second = real(attr::max)};
  if (node.is(ops::Elu)) return Link{.function = function, .first = real(attr::alpha)};
  return Link{.function = function, .first = real(attr::slope), .second = real(attr::offset)};
}

bool Chain::reads(uint32_t operand, size_t first_link) const {
  const auto rest = std::span(links).subspan(first_link);
  return std::any_of(rest.begin(), rest.end(),
                     [&](const Link& link) { return link.a == operand || link.b == operand; });
}

void Chain::drop_first_link() {
  links.erase(links.begin());
  for (Link& link : links) {
    for (uint32_t* operand : {&link.a, &link.b}) {
      if (*operand >= leaf_count) *operand = *operand == leaf_count ? 0 : *operand - 1;
    }
  }
}

}  // namespace lanewise

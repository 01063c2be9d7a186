#include "passes/optimize/recognise_functions.h"

#include <numbers>

#include "passes/pattern.h"

namespace lanewise {
namespace {

using namespace pattern;
using std::numbers::inv_sqrtpi;
using std::numbers::sqrt2;

constexpr Symbol x{0};
constexpr Symbol epsilon{1};
constexpr Symbol norm{2};
constexpr Symbol amounts{3};

bool has_slope_of_hard_swish(const Rewriter& /*graph*/, const Node& node) {
  return is_near(node.attributes[attr::slope], 1.0 / 6) && node.attributes[attr::offset] == 0.5;
}

bool is_relu6(const Rewriter& /*graph*/, const Node& node) {
  return node.attributes[attr::min] == 0 && node.attributes[attr::max] == 6;
}

bool keeps_last_axis(const Rewriter& graph, const Node& mean) {
  const double axis = graph.scalar_value(mean.input(1)).value_or(limits::kMaxRank);
  const int rank = graph[mean.outputs[0]].rank();
  return mean.attributes[attr::keepdims] && (axis == -1 || (rank > 0 && axis == rank - 1));
}

constexpr auto mean(const auto& values) { return op(ops::ReduceMean, values).where(keeps_last_axis); }

constexpr Pattern kSilu = x * op(ops::Sigmoid, x);
constexpr Pattern kHardSwish =
    either(x * op(ops::HardSigmoid, x).where(has_slope_of_hard_swish), x* op(ops::Clip, x + 3).where(is_relu6) / 6);
constexpr Pattern kGelu = 0.5 * x * (op(ops::Erf, x / sqrt2) + 1);
constexpr Pattern kGeluTanh = 0.5 * x * (op(ops::Tanh, sqrt2 * inv_sqrtpi * (x + 0.044715 * x * x * x)) + 1);
constexpr Pattern kSquare = op(ops::Pow, x, exactly(2));
constexpr Pattern kCube = op(ops::Pow, x, exactly(3));

constexpr Pattern kRootMeanSquare = op(ops::Sqrt, mean(op(ops::Mul, x, x)) + kAnyNumber.as(epsilon));
constexpr Pattern kNormalized = either(
    x / kRootMeanSquare, op(ops::Mul, x, either(op(ops::Reciprocal, kRootMeanSquare), exactly(1) / kRootMeanSquare)));
constexpr Pattern kCentred = x - mean(x);
constexpr Pattern kScaledNorm = op(ops::Mul, op(ops::LayerNorm).used_once().as(norm), kConstant.as(amounts));
constexpr Pattern kShiftedNorm = op(ops::LayerNorm).used_once().as(norm) + kConstant.as(amounts);

template <const Op& Function>
ValueId apply(const Match& found) {
  return found.numbers_fit(x) ? found.graph.add(Function, {found[x]}) : kNoValue;
}

ValueId square(const Match& found) {
  return found.numbers_fit(x) ? found.graph.add(ops::Mul, {found[x], found[x]}) : kNoValue;
}

ValueId cube(const Match& found) {
  return found.numbers_fit(x) ? found.graph.add(ops::Mul, {square(found), found[x]}) : kNoValue;
}

ValueId normalize(const Match& found) {
  if (!found.numbers_fit(x)) return kNoValue;
  const std::optional<Match> centred = match(found.graph, found[x], kCentred);
  return found.graph.add(ops::LayerNorm, {centred ? (*centred)[x] : found[x]},
                         {{attr::epsilon, found.number(epsilon)}, {attr::rms, !centred}});
}

/// Makes the constant that scales or shifts a LayerNorm's result its input number `Slot`.
template <size_t Slot>
ValueId take_into_norm(const Match& found) {
  Node node = found.node(norm);
  if (node.input(Slot) != kNoValue || node.input(2) != kNoValue || node.attributes[attr::line_axis] != -1)
    return kNoValue;
  const std::optional<Shape>& shape = found.value(norm).shape;
  const Shape& list = found.value(amounts).constant->shape();
  if (!shape || list.rank() == 0 || list.rank() > shape->rank()) return kNoValue;
  if (list.count() != list.back() || list.back() != shape->back()) return kNoValue;
  node.inputs.resize(3, kNoValue);
  node.inputs[Slot] = found[amounts];
  return found.graph.add_copy(std::move(node));
}

constexpr Fusion kFusions[] = {
    {kSilu, apply<ops::Silu>},
    {kHardSwish, apply<ops::HardSwish>},
    {kGelu, apply<ops::Gelu>},
    {kGeluTanh, apply<ops::GeluTanh>},
    {kSquare, square},
    {kCube, cube},
    {kNormalized, normalize},
    {kScaledNorm, take_into_norm<1>},
    {kShiftedNorm, take_into_norm<2>},
};

}  // namespace

void recognise_functions(Graph& graph) {
  Rewriter::apply(graph, [](Rewriter& rewriter, const Node& node) {
    const bool is_arithmetic = node.has(kElementwise) && node.inputs.size() == 2;
    return is_arithmetic && rewriter[node.outputs[0]].type == ElementType::kFloat32 && fuse(rewriter, node, kFusions);
  });
}

}  // namespace lanewise

#include "passes/optimize/fold_into_weights.h"

#include <algorithm>
#include <cmath>

#include "ops/shape_rules.h"
#include "ops/standard/ops.h"
#include "ops/window.h"
#include "passes/optimize/fold_padding.h"
#include "passes/optimize/shared_weights.h"
#include "passes/pattern.h"
#include "passes/stored_matrix.h"

namespace lanewise {
namespace {

using namespace pattern;

bool is_float_layer(const Rewriter& /*graph*/, const Node& node) { return node.has(kLayer) && !node.has(kQuantized); }

constexpr Symbol layer{0};
constexpr Symbol numbers{1};
constexpr Pattern kResult = kAnyNode.where(is_float_layer).used_once().as(layer);
constexpr Pattern kNumbers = kConstant.as(numbers);
constexpr Pattern kAffine =
    either(kResult + kNumbers, kResult - kNumbers, op(ops::Mul, kResult, kNumbers), kResult / kNumbers);

/// Whether a constant varies along the last axis alone, which has `channels`, and adds no axis to `rank`.
bool is_per_channel(const Value& constant, int64_t channels, int rank) {
  if (!constant.constant || constant.rank() > std::max(rank, 1)) return false;
  const Shape& shape = constant.constant->shape();
  return shape.count() == 1 || (shape.count() == channels && shape.back() == channels);
}

bool is_finite_and_usable(const Value& constant, bool divides) {
  const Tensor values = constant.constant->load();
  const std::span<const float> all(values.as<float>(), values.count());
  return std::all_of(all.begin(), all.end(), [&](float x) { return std::isfinite(divides ? 1 / x : x); });
}

ValueId fold_affine(const Match& found) {
  Rewriter& rewriter = found.graph;
  const Node& node = *found.root;
  const Node* source = &found.node(layer);
  const bool is_matmul = source->is(ops::MatMul);
  const Value& weights = rewriter[source->inputs[1]];
  ValueId bias = source->input(2);
  if (weights.type != ElementType::kFloat32 || !weights.constant || weights.rank() < 2) return kNoValue;
  if (bias != kNoValue && !rewriter[bias].constant) return kNoValue;

  const int rank = weights.rank();
  const int channel_axis = !is_matmul ? 0 : source->attributes[attr::transpose_b] ? rank - 2 : rank - 1;
  const int64_t channels = weights.constant->shape()[channel_axis];
  const ValueId operand = found[numbers];
  if (channels == 0 || !is_per_channel(rewriter[operand], channels, found.value(layer).rank())) return kNoValue;
  if (bias != kNoValue && rewriter[bias].constant->shape().count() != channels) return kNoValue;
  const bool scales = node.is(ops::Mul) || node.is(ops::Div);
  if (scales && are_shared(rewriter, source->inputs[1])) return kNoValue;
  // Scaled weights would no longer fit the 16 or 8 bits that they are kept in.
  if (scales && is_matmul && rank == 2 && StoredMatrix::behind(weights.constant, channel_axis == 0).is_narrow())
    return kNoValue;
  if (scales && !is_finite_and_usable(rewriter[operand], node.is(ops::Div))) return kNoValue;

  rewriter.set_origin(source->name, source->origin);
  const auto reshaped = [&](ValueId id, const Shape& shape) {
    return rewriter.add(ops::Reshape, {id, rewriter.ints(shape.span())});
  };
  ValueId amounts = reshaped(operand, {-1});
  if (node.is(ops::Div)) amounts = rewriter.add(ops::Reciprocal, {amounts});
  ValueId new_weights = source->inputs[1];
  if (scales) {
    Shape along_channels = Shape::filled(rank, 1);
    along_channels[channel_axis] = -1;
    new_weights = rewriter.add(ops::Mul, {new_weights, reshaped(amounts, along_channels)});
    if (!rewriter[new_weights].constant) return kNoValue;
  }
  if (bias != kNoValue || !scales) {
    bias =
        bias != kNoValue ? reshaped(bias, {-1}) : rewriter.constant(Tensor::zeros(ElementType::kFloat32, {channels}));
    bias = rewriter.add(scales ? ops::Mul : node.type, {bias, amounts});
  }
  const ValueId inputs[] = {source->inputs[0], new_weights, bias};
  return rewriter.add(source->type, inputs, source->attributes);
}

bool reduce_whole_image(Rewriter& rewriter, const Node& node) {
  const Value& input = rewriter[node.inputs[0]];
  const Shape kernel(node.attributes[attr::kernel]);
  if (input.type != ElementType::kFloat32 || !input.shape || input.rank() != kernel.rank() + 2) return false;
  const Shape image = input.shape->slice(1, input.rank() - 1);
  if (image != kernel || rewriter[node.outputs[0]].rank() != input.rank()) return false;
  const Window window = resolve_window(node.attributes, *input.shape, kernel);
  const Shape ones = Shape::filled(kernel.rank(), 1);
  if (window.output != ones || window.dilations != ones || window.pads_begin != Shape::filled(kernel.rank(), 0))
    return false;
  const ValueId axes = rewriter.ints(first_axes(input.rank() - 1).span().subspan(1));
  return rewriter.replace(node, rewriter.add(ops::ReduceMean, {node.inputs[0], axes}));
}

bool fold(Rewriter& rewriter, const Node& node) {
  if (node.is(ops::AveragePool)) return reduce_whole_image(rewriter, node);
  return node.has(kElementwise) ? fuse(rewriter, node, kAffine, &fold_affine) : fold_padding(rewriter, node);
}

}  // namespace

void fold_into_weights(Graph& graph) { Rewriter::apply(graph, &fold); }

}  // namespace lanewise

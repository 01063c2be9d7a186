#include "passes/optimize/fold_into_weights.h"

#include <algorithm>
#include <cmath>

#include "ops/shape_rules.h"
#include "ops/window.h"
#include "passes/rewriter.h"

namespace lanewise {
namespace {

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

bool fold_affine(Rewriter& rewriter, const Node& node, size_t side) {
  const Node* product = rewriter.producer(node.inputs[side]);
  if (!product || rewriter.uses(node.inputs[side]) != 1) return false;
  const bool is_matmul = product->is("MatMul");
  if (!is_matmul && !product->is("Conv") && !product->is("ConvTranspose")) return false;
  const Value& weights = rewriter[product->inputs[1]];
  ValueId bias = product->input(2);
  if (weights.type != ElementType::kFloat32 || !weights.constant || weights.rank() < 2) return false;
  if (bias != kNoValue && !rewriter[bias].constant) return false;

  const int rank = weights.rank();
  const int channel_axis = !is_matmul ? 0 : product->attributes.flag("transpose_b") ? rank - 2 : rank - 1;
  const int64_t channels = weights.constant->shape()[channel_axis];
  const ValueId operand = node.inputs[1 - side];
  if (channels == 0 || !is_per_channel(rewriter[operand], channels, rewriter[node.inputs[side]].rank())) return false;
  if (bias != kNoValue && rewriter[bias].constant->shape().count() != channels) return false;
  const bool scales = node.is("Mul") || node.is("Div");
  if (scales && !is_finite_and_usable(rewriter[operand], node.is("Div"))) return false;

  rewriter.set_origin(product->name, product->origin);
  const auto reshaped = [&](ValueId id, const Shape& shape) {
    return rewriter.add("Reshape", {id, rewriter.ints(shape.span())});
  };
  ValueId amounts = reshaped(operand, {-1});
  if (node.is("Div")) amounts = rewriter.add("Reciprocal", {amounts});
  ValueId new_weights = product->inputs[1];
  if (scales) {
    Shape along_channels = Shape::filled(rank, 1);
    along_channels[channel_axis] = -1;
    new_weights = rewriter.add("Mul", {new_weights, reshaped(amounts, along_channels)});
    if (!rewriter[new_weights].constant) return false;
  }
  if (bias != kNoValue || !scales) {
    bias =
        bias != kNoValue ? reshaped(bias, {-1}) : rewriter.constant(Tensor::zeros(ElementType::kFloat32, {channels}));
    bias = rewriter.add(scales ? "Mul" : node.type, {bias, amounts});
  }
  const ValueId inputs[] = {product->inputs[0], new_weights, bias};
  return rewriter.replace(node, rewriter.add(product->type, inputs, product->attributes));
}

/// Whether a MaxPool may skip padding of this value, as it skips its own.
bool never_wins(const Rewriter& rewriter, const Node& pool, const Node& pad, double value,
                std::span<const int64_t> amounts) {
  const std::span<const int64_t> kernel = pool.attributes.ints("kernel");
  if (pool.outputs.size() > 1 || pool.attributes.flag("ceil_mode") || 2 * kernel.size() != amounts.size()) return false;
  if (!std::ranges::all_of(pool.attributes.ints("dilations"), [](int64_t dilation) { return dilation == 1; }))
    return false;
  for (size_t i = 0; i < amounts.size(); ++i) {
    if (amounts[i] >= kernel[i % kernel.size()]) return false;
  }
  const Node* clip = rewriter.producer_of(pad.inputs[0], "Clip");
  if (!clip) return value <= -std::numeric_limits<float>::max();
  return value <= std::min(clip->attributes.real("min", -INFINITY), clip->attributes.real("max", INFINITY));
}

bool fold_padding(Rewriter& rewriter, const Node& node) {
  const Node* pad = rewriter.producer_of(node.inputs[0], "Pad");
  if (!pad || rewriter[node.inputs[0]].type != ElementType::kFloat32) return false;
  if (node.attributes.choice<Padding>("padding") != Padding::kExplicit) return false;
  std::optional<std::vector<int64_t>> amounts = spatial_padding(rewriter, *pad);
  const std::optional<double> value = pad->input(2) == kNoValue ? 0 : rewriter.scalar_value(pad->inputs[2]);
  const std::span<const int64_t> own = node.attributes.ints("pads");
  if (!amounts || !value || (!own.empty() && own.size() != amounts->size())) return false;
  for (size_t i = 0; i < own.size(); ++i) {
    if (own[i] < 0 || own[i] > INT16_MAX) return false;
    (*amounts)[i] += own[i];
  }
  if (node.is("Conv") ? *value != 0 : !never_wins(rewriter, node, *pad, *value, *amounts)) return false;
  Attributes attributes = node.attributes;
  attributes.set({"pads", std::span<const int64_t>(*amounts)});
  std::vector<ValueId> inputs = node.inputs;
  inputs[0] = pad->inputs[0];
  return rewriter.replace(node, rewriter.add(node.type, inputs, attributes));
}

bool reduce_whole_image(Rewriter& rewriter, const Node& node) {
  const Value& input = rewriter[node.inputs[0]];
  const Shape kernel(node.attributes.ints("kernel"));
  if (input.type != ElementType::kFloat32 || !input.shape || input.rank() != kernel.rank() + 2) return false;
  const Shape image = input.shape->slice(1, input.rank() - 1);
  if (image != kernel || rewriter[node.outputs[0]].rank() != input.rank()) return false;
  const Window window = resolve_window(node.attributes, *input.shape, kernel);
  const Shape ones = Shape::filled(kernel.rank(), 1);
  if (window.output != ones || window.dilations != ones || window.pads_begin != Shape::filled(kernel.rank(), 0))
    return false;
  const ValueId axes = rewriter.ints(first_axes(input.rank() - 1).span().subspan(1));
  return rewriter.replace(node, rewriter.add("ReduceMean", {node.inputs[0], axes}));
}

bool fold(Rewriter& rewriter, const Node& node) {
  if (node.is("Add") || node.is("Mul")) return fold_affine(rewriter, node, 0) || fold_affine(rewriter, node, 1);
  if (node.is("Sub") || node.is("Div")) return fold_affine(rewriter, node, 0);
  if (node.is("Conv") || node.is("MaxPool")) return fold_padding(rewriter, node);
  return node.is("AveragePool") && reduce_whole_image(rewriter, node);
}

}  // namespace

std::optional<std::vector<int64_t>> spatial_padding(const Rewriter& rewriter, const Node& pad) {
  const int rank = rewriter[pad.inputs[0]].rank();
  const auto is_known = [&](size_t input) {
    return pad.input(input) == kNoValue || rewriter[pad.inputs[input]].constant;
  };
  if (pad.attributes.text("mode", "constant") != "constant" || rank < 3 || !is_known(1) || !is_known(3))
    return std::nullopt;
  const std::vector<int64_t> amounts = rewriter[pad.inputs[1]].constant->load().to_ints();
  const std::vector<int64_t> axes =
      (pad.input(3) == kNoValue ? Tensor::from_ints(first_axes(rank).span()) : rewriter[pad.inputs[3]].constant->load())
          .to_ints();
  if (amounts.size() != 2 * axes.size()) return std::nullopt;
  std::vector<int64_t> spatial(size_t{2} * (rank - 2));
  for (size_t i = 0; i < amounts.size(); ++i) {
    const int64_t listed = axes[i % axes.size()];
    const int64_t axis = listed < 0 ? listed + rank : listed;
    if (amounts[i] == 0) continue;
    if (amounts[i] < 0 || amounts[i] > INT16_MAX || axis < 1 || axis > rank - 2) return std::nullopt;
    spatial[i / axes.size() * (rank - 2) + axis - 1] = amounts[i];
  }
  return spatial;
}

void fold_into_weights(Graph& graph) { Rewriter::apply(graph, &fold); }

}  // namespace lanewise

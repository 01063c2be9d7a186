#include <algorithm>
#include <numeric>

#include "ops/quantized/ops.h"
#include "passes/quantized/rules.h"

namespace lanewise::quantized {
namespace {

ValueId dequantize(Rewriter& rewriter, ValueId stored, const QuantizationPtr& quantization) {
  return rewriter.add(rewriter[stored].constant ? ops::DequantizeWeights : ops::Dequantize, {stored},
                      {{attr::input, quantization}});
}

/// Runs the node on `inputs`, and dequantizes what it gives. Indices and shapes stay as they are.
bool run_on_stored(Rewriter& rewriter, const Node& node, const std::vector<ValueId>& inputs,
                   const QuantizationPtr& quantization) {
  const std::vector<ValueId> outputs =
      rewriter.add_with_outputs(*node.op, inputs, node.outputs.size(), node.attributes);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const bool is_real = rewriter[node.outputs[i]].type == ElementType::kFloat32;
    rewriter.replace(node.outputs[i], is_real ? dequantize(rewriter, outputs[i], quantization) : outputs[i]);
  }
  return true;
}

bool sink_through_concat(Rewriter& rewriter, const Node& node, const Stored& first) {
  std::vector<ValueId> parts;
  for (const ValueId input : node.inputs) {
    const std::optional<Stored> part = Stored::behind(rewriter, input);
    if (!part || *part->quantization != *first.quantization) return false;
    if (rewriter[part->value].type != rewriter[first.value].type) return false;
    parts.push_back(part->value);
  }
  return run_on_stored(rewriter, node, parts, first.quantization);
}

/// Where the quantized axis of constant weights lies after a Transpose or a view, or -1 if it is gone.
int moved_axis(const Rewriter& rewriter, const Node& node, const Stored& weights) {
  const Shape& from = *rewriter[weights.value].shape;
  const Value& to = rewriter[node.outputs[0]];
  if (!to.is_static()) return -1;
  const int axis = weights.quantization->axis;
  const std::span<const int64_t> order = node.attributes[attr::perm];
  for (int i = 0; i < to.rank(); ++i) {
    if (node.is(ops::Transpose) && (order.empty() ? to.rank() - 1 - i : resolve_axis(order[i], to.rank())) == axis)
      return i;
    if (node.has(kView) && (*to.shape)[i] == from[axis] && to.shape->count(0, i) == from.count(0, axis)) return i;
  }
  return -1;
}

/// Looks rows up in a table with scales along an axis, and dequantizes only those rows.
bool gather_rows(Rewriter& rewriter, const Node& node, const Stored& table) {
  const Quantization& quantization = *table.quantization;
  const auto gather = [&](ValueId rows) {
    return rewriter.add(ops::Gather, {rows, node.inputs[1]}, {{attr::axis, 0}});
  };
  const auto as_reals = [&](ValueId value) {
    return rewriter.add(ops::Cast, {value}, {{attr::to, ElementType::kFloat32}});
  };
  const auto along_axis = [&](ElementType type, const void* numbers) {
    Shape shape = Shape::filled(rewriter[table.value].rank() - quantization.axis, 1);
    shape[0] = static_cast<int64_t>(quantization.scales.size());
    ValueId value = rewriter.constant(Tensor::copy_of(type, shape, numbers));
    if (type != ElementType::kFloat32) value = as_reals(value);
    return quantization.axis == 0 ? gather(value) : value;
  };
  const ValueId centered = rewriter.add(
      ops::Sub, {as_reals(gather(table.value)), along_axis(ElementType::kInt32, quantization.zero_points.data())});
  return rewriter.replace(
      node, rewriter.add(ops::Mul, {centered, along_axis(ElementType::kFloat32, quantization.scales.data())}));
}

/// The quantization of what a Slice along one axis leaves of per-axis weights. Null for a Slice along several.
QuantizationPtr sliced(Rewriter& rewriter, const Node& node, const Stored& weights) {
  constexpr size_t kAxes = 3;
  const std::optional<double> axis = rewriter.scalar_value(node.input(kAxes));
  if (!axis || !rewriter[node.outputs[0]].is_static()) return nullptr;
  const Quantization& whole = *weights.quantization;
  if (resolve_axis(static_cast<int64_t>(*axis), rewriter[weights.value].rank()) != whole.axis)
    return weights.quantization;
  std::vector<int64_t> channels(whole.scales.size());
  std::iota(channels.begin(), channels.end(), 0);
  std::vector<ValueId> inputs = node.inputs;
  inputs[0] = rewriter.ints(channels);
  inputs[kAxes] = rewriter.ints({0});
  const ConstantPtr kept = rewriter[rewriter.add(ops::Slice, inputs, node.attributes)].constant;
  if (!kept || kept->bytes() == 0) return nullptr;
  const auto part = std::make_shared<Quantization>(Quantization{.axis = whole.axis});
  for (const int64_t channel : kept->load().to_ints()) {
    part->scales.push_back(whole.scales[channel]);
    part->zero_points.push_back(whole.zero_points[channel]);
  }
  return part;
}

QuantizationPtr moved(const Rewriter& rewriter, const Node& node, const Stored& weights) {
  const int axis = moved_axis(rewriter, node, weights);
  if (axis < 0) return nullptr;
  return std::make_shared<Quantization>(
      Quantization{weights.quantization->scales, weights.quantization->zero_points, axis});
}

bool sink_per_axis(Rewriter& rewriter, const Node& node, const Stored& weights) {
  if (node.is(ops::Gather) && node.attributes[attr::axis] == 0 && node.attributes[attr::batch_dims] == 0) {
    return gather_rows(rewriter, node, weights);
  }
  std::vector<ValueId> inputs = node.inputs;
  inputs[0] = weights.value;
  for (const ValueId input : inputs) {
    if (input != kNoValue && !rewriter[input].constant) return false;
  }
  const QuantizationPtr quantization =
      node.is(ops::Slice) ? sliced(rewriter, node, weights) : moved(rewriter, node, weights);
  return quantization && run_on_stored(rewriter, node, inputs, quantization);
}

/// The extreme of no elements is an infinity, which has no stored form.
bool may_reduce_nothing(const Rewriter& rewriter, const Node& node) {
  const std::optional<Shape>& shape = rewriter[node.inputs[0]].shape;
  if (!shape) return true;
  const ConstantPtr list = node.input(1) == kNoValue ? nullptr : rewriter[node.inputs[1]].constant;
  const std::vector<int64_t> axes = list ? list->load().to_ints() : std::vector<int64_t>{};
  for (int axis = 0; axis < shape->rank(); ++axis) {
    const auto names_it = [&](int64_t listed) { return listed == axis || listed == axis - shape->rank(); };
    if ((*shape)[axis] < 1 && (axes.empty() || std::ranges::any_of(axes, names_it))) return true;
  }
  return false;
}

bool compares_elements(const Rewriter& rewriter, const Node& node) {
  return node.has(kComparesElements) && !(node.has(kReduces) && may_reduce_nothing(rewriter, node));
}

}  // namespace

bool sink_dequantize(Rewriter& rewriter, const Node& node) {
  const std::optional<Stored> stored = Stored::behind(rewriter, node.input(0));
  if (!stored) return false;
  const QuantizationPtr& quantization = stored->quantization;
  if (quantization->is_per_axis()) return sink_per_axis(rewriter, node, *stored);
  if (node.is(ops::Concat)) return sink_through_concat(rewriter, node, *stored);

  std::vector<ValueId> inputs = node.inputs;
  inputs[0] = stored->value;
  if (node.is(ops::Pad)) {
    // In the other modes the value is unused, but must still have the type of the data.
    constexpr size_t kValue = 2;
    const bool is_zero = node.input(kValue) == kNoValue || rewriter.scalar_value(node.inputs[kValue]) == 0.0;
    if (pads_with_value(node) && !is_zero) return false;
    inputs.resize(std::max(inputs.size(), kValue + 1));
    inputs[kValue] = rewriter.scalar_like(stored->value, quantization->zero_points[0]);
  } else if (!moves_elements(node) && !node.has(kShapeOnly) &&
             !(compares_elements(rewriter, node) && quantization->scales[0] > 0)) {
    return false;
  }
  return run_on_stored(rewriter, node, inputs, quantization);
}

}  // namespace lanewise::quantized

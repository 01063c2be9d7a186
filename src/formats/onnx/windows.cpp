#include "formats/onnx/windows.h"

#include <algorithm>
#include <utility>

#include "base/checked.h"
#include "formats/onnx/converters.h"
#include "ops/vision/ops.h"
#include "ops/window.h"

namespace lanewise::onnx {
namespace {

Shape axes_in_order(int rank) {
  Shape order;
  while (order.rank() < rank) order.push_back(order.rank());
  return order;
}

int pool_rank(SourceNode& node) { return Shape(node.ints("kernel_shape")).rank() + 2; }

bool is_float64(const SourceNode& node) { return node.input().type() == ElementType::kFloat64; }

Term convert_conv(SourceNode& node) {
  const Term& weights = node.input(1);
  const int rank = convolution_rank(node, weights);
  const Term y = emit(is_float64(node) ? ops::Float64Conv : ops::Conv,
                      {channels_last(node.input(), rank), channels_last(weights, rank), node.optional(2)},
                      convolution_attributes(node, weights));
  return channels_first(y, rank);
}

/// From [inputs, outputs / groups, kernel...] to [outputs, kernel..., inputs / groups].
Term transposed_weights(const Term& weights, int rank, int64_t groups) {
  const int leading = groups == 1 ? 0 : 1;
  Shape order = axes_in_order(rank + leading);
  std::rotate(order.begin() + leading, order.begin() + leading + 1, order.end());
  if (groups == 1) return transpose(weights, order);
  const Term moved = transpose(reshape(weights, {groups, -1, dims_of(weights, 1)}), order);
  return reshape(moved, {-1, dims_of(moved, 2)});
}

/// With a kernel smaller than its stride, the "same" paddings are negative: outputs that no input reaches are added at
/// both ends. The graph adds them all at the end, so half of them move to the start.
Term centre_added_outputs(Term y, const Term& weights, const Attributes& attributes) {
  const std::span<const int64_t> strides = attributes[attr::strides];
  for (size_t i = 0; i < strides.size(); ++i) {
    const auto entry = [&](const Key<Ints>& key, int64_t fallback) {
      const std::span<const int64_t> list = attributes[key];
      return i < list.size() ? list[i] : fallback;
    };
    const auto axis = static_cast<int64_t>(i) + 2;
    if (strides[i] < 3) continue;
    const auto number = [&](int64_t value) { return y.integer(value); };
    const Term reach = (dim_of(weights, axis) - number(1)) * number(entry(attr::dilations, 1)) +
                       number(entry(attr::output_padding, 0));
    const Term moved = emit(ops::Max, {number(strides[i] - 1) - reach, number(0)}) / number(2);
    if (moved.known_scalar() == 0) continue;
    const Term cut = dim_of(y, axis) - moved;
    y = concat({slice(y, axis, cut), slice(y, axis, 0, cut)}, axis);
  }
  return y;
}

/// tf2onnx writes negative pads for a kernel that is smaller than its stride. They stand for outputs that no input
/// reaches, all of which TensorFlow puts at the end.
void move_negative_pads(Attributes& attributes, size_t axes) {
  std::vector<int64_t> pads(attributes[attr::pads].begin(), attributes[attr::pads].end());
  std::vector<int64_t> added(attributes[attr::output_padding].begin(), attributes[attr::output_padding].end());
  if (added.empty()) added.resize(axes);
  if (pads.size() != 2 * axes || added.size() != axes || std::ranges::min(pads) >= 0) return;
  for (size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] < 0) added[i % axes] = checked_add(added[i % axes], checked_mul(std::exchange(pads[i], 0), -1));
  }
  attributes.set({attr::pads, pads});
  attributes.set({attr::output_padding, added});
}

Term convert_conv_transpose(SourceNode& node) {
  const Term& weights = node.input(1);
  const int rank = convolution_rank(node, weights);
  Attributes attributes = convolution_attributes(node, weights);
  if (node.has("output_padding")) attributes.set({attr::output_padding, node.ints("output_padding")});
  move_negative_pads(attributes, rank - 2);
  std::span<const int64_t> output_shape = node.ints("output_shape");
  if (std::ssize(output_shape) == rank) output_shape = output_shape.subspan(2);
  if (!output_shape.empty()) attributes.set({attr::output_shape, output_shape});
  const Term arranged = transposed_weights(weights, rank, attributes[attr::groups]);
  const Term y = channels_first(emit(is_float64(node) ? ops::Float64ConvTranspose : ops::ConvTranspose,
                                     {channels_last(node.input(), rank), arranged, node.optional(2)}, attributes),
                                rank);
  return attributes.has(attr::padding) && output_shape.empty() ? centre_added_outputs(y, weights, attributes) : y;
}

Term convert_pool(SourceNode& node) {
  const int rank = pool_rank(node);
  Attributes attributes = pool_attributes(node);
  if (node.is("LpPool")) attributes.set({attr::p, static_cast<int64_t>(std::clamp(node.real("p", 2), -1e9, 1e9))});
  return channels_first(emit(node.graph_op(), {channels_last(node.input(), rank)}, attributes), rank);
}

/// For each position of the channels-last input, the index by which ONNX knows it.
Term onnx_positions(const Term& x, int rank, bool is_column_major) {
  Shape order = axes_in_order(rank);
  if (is_column_major) std::reverse(order.begin() + 2, order.end());
  const Term stored_dims = emit(ops::Gather, {dims_of(x), x.ints(order.span())});
  const Term positions = transpose(reshape(count_to(emit(ops::Size, {x})), {stored_dims}), order);
  return reshape(channels_last(positions, rank), {-1});
}

Term convert_max_pool(SourceNode& node) {
  const bool is_column_major = node.flag("storage_order");
  if (!node.wants_output(1)) return convert_pool(node);
  const Term& x = node.input();
  const int rank = pool_rank(node);
  const std::vector<Term> pooled = emit_outputs(ops::MaxPool, {channels_last(x, rank)}, 2, pool_attributes(node));
  node.set_output(1, channels_first(emit(ops::Gather, {onnx_positions(x, rank, is_column_major), pooled[1]}), rank));
  return channels_first(pooled[0], rank);
}

Term convert_global_pool(SourceNode& node) {
  const Term& x = node.input();
  const Term axes = axes_from(x, 2);
  if (!node.is("GlobalLpPool")) return reduce(node.is("GlobalMaxPool") ? ops::ReduceMax : ops::ReduceMean, x, axes);
  const double p = node.real("p", 2);
  return emit(ops::Pow,
              {reduce(ops::ReduceSum, emit(ops::Pow, {emit(ops::Abs, {x}), x.scalar(p)}), axes), x.scalar(1 / p)});
}

/// Exporters write an empty tensor for an input that they leave out.
Term unless_empty(const Term& input) { return input && input.dim(0) == 0 ? Term{} : input; }

Term convert_resize(SourceNode& node) {
  const Term& x = node.input();
  if (node.is("Resize") && node.opset() >= 11) {
    return emit(ops::Resize,
                {x, unless_empty(node.optional(1)), unless_empty(node.optional(2)), unless_empty(node.optional(3))},
                node.copy({attr::antialias, attr::axes, attr::resize_mapping, attr::cubic_coeff_a,
                           attr::exclude_outside, attr::extrapolation_value, attr::keep_aspect_ratio_policy,
                           attr::resize_filter, attr::nearest_mode}));
  }
  Term scales = node.optional(1);
  if (!scales) {
    std::vector<float> listed = node.reals("scales");
    if (listed.empty()) {
      listed = {1, 1, static_cast<float>(node.real("height_scale", 1)),
                static_cast<float>(node.real("width_scale", 1))};
    }
    scales = x.constant(Tensor::copy_of(ElementType::kFloat32, {std::ssize(listed)}, listed.data()));
  }
  const bool is_linear = node.choice("mode", {"nearest", "linear", "bilinear"}) != 0;
  const auto resize = [&](const Term& input, const Term& factors, NearestRounding rounding) {
    return emit(ops::Resize, {input, {}, factors},
                {{attr::resize_filter, is_linear ? ResizeFilter::kLinear : ResizeFilter::kNearest},
                 {attr::resize_mapping, ResizeMapping::kAsymmetric},
                 {attr::nearest_mode, rounding}});
  };
  const bool only_grows = node.is("Upsample") || reduce(ops::ReduceMin, scales, {}).known_scalar() >= 1;
  if (only_grows || is_linear) return resize(x, scales, NearestRounding::kFloor);
  // Opset 10 leaves the rounding open. ONNX Runtime rounds up on the axes that shrink, and down on the others.
  const Term one = scales.scalar(1);
  return resize(resize(x, emit(ops::Min, {scales, one}), NearestRounding::kCeil), emit(ops::Max, {scales, one}),
                NearestRounding::kFloor);
}

constexpr Converter kConverters[] = {
    {"AveragePool", convert_pool, ops::AveragePool},
    {"Conv", convert_conv},
    {"ConvTranspose", convert_conv_transpose},
    {"GlobalAveragePool", convert_global_pool},
    {"GlobalLpPool", convert_global_pool},
    {"GlobalMaxPool", convert_global_pool},
    {"LpPool", convert_pool, ops::LpPool},
    {"MaxPool", convert_max_pool, ops::MaxPool},
    {"Resize", convert_resize},
    {"Upsample", convert_resize},
};

void check_window_rank(int rank) {
  if (rank < 3) fail(ErrorCode::kShapeMismatch, "it needs a batch axis, a channel axis and at least one more");
}

}  // namespace

Term channels_last(const Term& x, int rank) {
  check_window_rank(rank);
  Shape order = axes_in_order(rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return transpose(x, order);
}

Term channels_first(const Term& x, int rank) {
  check_window_rank(rank);
  Shape order = axes_in_order(rank);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return transpose(x, order);
}

Attributes window_attributes(SourceNode& node) {
  enum AutoPad : uint8_t { kNotSet, kSameUpper, kSameLower, kValid };
  const int auto_pad = node.choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"});
  Attributes attributes = node.copy({attr::strides, attr::dilations});
  const std::span<const int64_t> pads = node.ints("pads");
  if (auto_pad == kNotSet && !pads.empty()) attributes.set({attr::pads, pads});
  if (auto_pad == kSameUpper) attributes.set({attr::padding, Padding::kSameUpper});
  if (auto_pad == kSameLower) attributes.set({attr::padding, Padding::kSameLower});
  return attributes;
}

Attributes convolution_attributes(SourceNode& node, const Term& weights) {
  const Shape kernel(node.ints("kernel_shape"));
  for (int axis = 0; axis < kernel.rank(); ++axis) {
    const int64_t size = weights.dim(axis + 2);
    if (size != kUnknownDim && size != kernel[axis]) {
      fail(ErrorCode::kModelInvalid, "kernel_shape is ", kernel, ", but axis ", axis + 2, " of the weights has ", size);
    }
  }
  Attributes attributes = window_attributes(node);
  attributes.set({attr::groups, node.integer("group", 1)});
  return attributes;
}

Attributes pool_attributes(SourceNode& node) {
  Attributes attributes = window_attributes(node);
  attributes.set({attr::kernel, node.ints("kernel_shape")});
  attributes.set({attr::ceil_mode, node.flag("ceil_mode")});
  attributes.set({attr::count_include_pad, node.flag("count_include_pad")});
  return attributes;
}

int convolution_rank(SourceNode& node, const Term& weights) {
  int rank = weights.rank();
  for (const std::string_view name : {"kernel_shape", "strides", "dilations", "pads"}) {
    if (rank >= 0) break;
    const size_t axes = node.ints(name).size() / (name == "pads" ? 2 : 1);
    if (axes > 0) rank = static_cast<int>(std::min<size_t>(axes, limits::kMaxRank)) + 2;
  }
  if (rank < 0) rank = node.input().known_rank();
  check_window_rank(rank);
  return rank;
}

std::span<const Converter> window_converters() { return kConverters; }

}  // namespace lanewise::onnx

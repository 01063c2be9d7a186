// Convolutions, pools, products and resizes.

#include <algorithm>

#include "formats/formulas.h"
#include "formats/mxnet/operator.h"
#include "ops/shape_rules.h"
#include "ops/vision/ops.h"

namespace lanewise::mxnet {
namespace {

using enum ElementType;
using enum Kind;

/// For tensors with `spatial` axes besides the batch and the channels.
Term channels_last(Term x, int spatial) {
  Shape order = first_axes(spatial + 2);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return transpose(x, order);
}

Term channels_first(Term x, int spatial) {
  Shape order = first_axes(spatial + 2);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return transpose(x, order);
}

bool has_channels_last(const Operator& op) {
  return op.choice("layout", {"NCHW", "NCW", "NCDHW", "NHWC", "NWC", "NDHWC"}) >= 3;
}

Shape joined(Shape first, const Shape& second) {
  first.append(second);
  return first;
}

struct WindowSettings {
  Shape kernel;
  int rank = 0;
  Shape strides;
  Shape pad;

  explicit WindowSettings(const Operator& op)
      : kernel(op.ints("kernel")), rank(kernel.rank()), strides(list(op, "stride", 1)), pad(list(op, "pad", 0)) {
    if (rank < 1 || rank > 3 || !kernel.is_static()) fail(ErrorCode::kModelInvalid, "its kernel is ", kernel.span());
  }

  Shape list(const Operator& op, const char* name, int64_t fallback) const {
    const Shape values = op.ints(name, Shape::filled(rank, fallback));
    if (values.rank() != rank) fail(ErrorCode::kModelInvalid, "its ", name, " and its kernel differ in length");
    return values;
  }
};

/// What the kinds of convolution have in common.
struct Convolution : WindowSettings {
  int64_t filters;
  int64_t groups;
  Attributes attributes;

  explicit Convolution(const Operator& op)
      : WindowSettings(op),
        filters(op.integer("num_filter")),
        groups(op.integer("num_group", 1)),
        attributes{{attr::strides, strides},
                   {attr::pads, joined(pad, pad)},
                   {attr::dilations, list(op, "dilate", 1)},
                   {attr::groups, groups}} {
    if (filters < 1 || groups < 1 || filters % groups != 0) {
      fail(ErrorCode::kModelInvalid, "it cannot have ", filters, " filters in ", groups, " groups");
    }
  }

  /// The channels that each filter sees.
  int64_t depth(const Operator& op, int axis) const {
    return op.size(0, axis) == kUnknownDim ? kUnknownDim : op.size(0, axis) / groups;
  }
  Term bias(const Operator& op, size_t index, bool lacked_by_default) const {
    return op.flag("no_bias", lacked_by_default) ? Term{} : op.weight(index, {filters});
  }
};

Term map_convolution(Operator& op, OpRef) {
  const Convolution conv(op);
  if (has_channels_last(op)) {
    const Shape expected = joined(joined({conv.filters}, conv.kernel), {conv.depth(op, -1)});
    const Term inputs[] = {op.input(0), op.weight(1, expected), conv.bias(op, 2, false)};
    return emit(ops::Conv, inputs, conv.attributes);
  }
  const Term weights = op.weight(1, joined({conv.filters, conv.depth(op, 1)}, conv.kernel));
  const Term inputs[] = {channels_last(op.input(0), conv.rank), channels_last(weights, conv.rank),
                         conv.bias(op, 2, false)};
  return channels_first(emit(ops::Conv, inputs, conv.attributes), conv.rank);
}

/// `weights` are [inputs, outputs / groups, kernel...].
Term deconvolve(TermBuilder& builder, Term x, Term weights, Term bias, const Attributes& attributes) {
  const Term kernel = emit(ops::Shape, {weights}, {{attr::start, 2}});
  const Term groups = builder.ints({attributes[attr::groups]});
  const Term depth = dim_of(weights, 0) / groups;
  const Term grouped = reshape(weights, {groups, depth, -1});
  const Term by_output = reshape(transpose(grouped, {0, 2, 1}), {-1, kernel, depth});
  const auto rank = static_cast<int>(attributes[attr::strides].size());
  const Term inputs[] = {channels_last(x, rank), by_output, bias};
  return channels_first(emit(ops::ConvTranspose, inputs, attributes), rank);
}

Term map_deconvolution(Operator& op, OpRef) {
  Convolution conv(op);
  if (has_channels_last(op)) fail(ErrorCode::kUnsupported, "its layout must have the channels first");
  const Shape target = conv.list(op, "target_shape", 0);
  const Shape extra = conv.list(op, "adj", 0);
  if (target.count() > 0) {
    // Without `padding`, the graph crops the odd position at the start, as MXNet does.
    conv.attributes.set({attr::pads, Shape::filled(int64_t{2} * conv.rank, 0)});
    conv.attributes.set({attr::output_shape, target});
  } else {
    conv.attributes.set({attr::output_padding, extra});
  }
  const Term weights = op.weight(1, joined({op.size(0, 1), conv.filters / conv.groups}, conv.kernel));
  return deconvolve(op.builder, op.input(0), weights, conv.bias(op, 2, true), conv.attributes);
}

Term map_deformable_convolution(Operator& op, OpRef) {
  const Convolution conv(op);
  if (has_channels_last(op)) fail(ErrorCode::kUnsupported, "its layout must have the channels first");
  op.ignore({"im2col_step"});
  const bool has_mask = op.node.op.find("Modulated") != std::string::npos;
  const size_t first_weight = has_mask ? 3 : 2;
  Attributes attributes{{attr::group, conv.groups}, {attr::offset_group, op.integer("num_deformable_group", 1)}};
  for (const Key<Ints>* key : {&attr::strides, &attr::pads, &attr::dilations})
    attributes.set({*key, conv.attributes[*key]});
  const Term inputs[] = {op.input(0), op.weight(first_weight, joined({conv.filters, conv.depth(op, 1)}, conv.kernel)),
                         op.input(1), conv.bias(op, first_weight + 1, false), has_mask ? op.input(2) : Term{}};
  return emit(ops::DeformConv, inputs, attributes);
}

Term map_fully_connected(Operator& op, OpRef) {
  const int64_t units = op.integer("num_hidden");
  if (op.flag("flatten", true) && op.input(0).rank() != 2)
    op.inputs[0] = emit(ops::Flatten, {op.input(0)}, {{attr::flatten_axis, 1}});
  const Term weights = op.weight(1, {units, op.size(0, -1)});
  const Term bias = op.flag("no_bias") ? Term{} : op.weight(2, {units});
  return emit(ops::MatMul, {op.input(0), weights, bias}, {{attr::transpose_b, true}});
}

/// `dot` sums over the last axis of one tensor and the first of the other. `batch_dot` multiplies stacks of matrices.
Term map_dot(Operator& op, OpRef) {
  const bool turns_a = op.flag("transpose_a");
  const bool turns_b = op.flag("transpose_b");
  const auto product = [&](Term a, Term b) {
    return emit(ops::MatMul, {turns_a ? swap_axes(a, -2, -1) : a, b}, {{attr::transpose_b, turns_b}});
  };
  if (op.node.op == "batch_dot" || (!turns_a && op.input(1).rank() == 2)) return product(op.input(0), op.input(1));
  const auto matrix = [&](size_t index, bool sums_first) {
    return emit(ops::Flatten, {op.input(index)}, {{attr::flatten_axis, sums_first ? 1 : -1}});
  };
  const auto kept_sizes = [&](size_t index, bool sums_first) {
    return emit(ops::Shape, {op.input(index)}, {sums_first ? Attribute{attr::start, 1} : Attribute{attr::end, -1}});
  };
  return at_least_list(op.builder, reshape(product(matrix(0, turns_a), matrix(1, !turns_b)),
                                           {kept_sizes(0, turns_a), kept_sizes(1, !turns_b)}));
}

enum PoolType : uint8_t { kMax, kAverage, kSum, kLp };

Term pool_globally(const Operator& op, PoolType type) {
  op.ignore({"kernel", "stride", "pad", "pooling_convention", "count_include_pad"});
  const Term x = op.input(0);
  const Term axes = has_channels_last(op) ? slice(axes_from(x, 1), 0, 0, -1) : axes_from(x, 2);
  const double power = op.real("p_value", 2);
  if (type != kLp)
    return emit(type == kMax ? ops::ReduceMax : type == kSum ? ops::ReduceSum : ops::ReduceMean, {x, axes});
  const Term sums = emit(ops::ReduceSum, {with_number(ops::Pow, emit(ops::Abs, {x}), power), axes});
  return with_number(ops::Pow, sums, 1 / power);
}

Term map_pooling(Operator& op, OpRef) {
  enum : uint8_t { kValid, kFull, kSame };
  TermBuilder& builder = op.builder;
  const auto type = static_cast<PoolType>(op.choice("pool_type", {"max", "avg", "sum", "lp"}));
  if (op.flag("global_pool")) return pool_globally(op, type);
  const WindowSettings window(op);
  const int convention = op.choice("pooling_convention", {"valid", "full", "same"});
  const bool is_last = has_channels_last(op);
  Term x = is_last ? op.input(0) : channels_last(op.input(0), window.rank);

  // `full` rounds up as `ceil_mode` does, but also keeps a last window that starts past the input. Where there can be
  // one, or every window has the same divisor, more padding at the end stands in for the rounding.
  const bool has_one_divisor = type == kSum || op.node.op == "Pooling_v1";
  bool rounds_up = convention == kFull && !has_one_divisor;
  for (int axis = 0; axis < window.rank; ++axis)
    rounds_up &= window.pad[axis] + window.strides[axis] <= window.kernel[axis];
  bool counts_padding = op.flag("count_include_pad", true) || has_one_divisor;
  Shape pads = joined(window.pad, window.pad);
  if (convention != kValid && !rounds_up) {
    if (type == kAverage && counts_padding && !has_one_divisor) {
      const Shape axes = first_axes(window.rank + 1).slice(1, window.rank + 1);
      x = emit(ops::Pad, {x, builder.ints(pads.span()), Term{}, builder.ints(axes.span())});
      pads = Shape::filled(pads.rank(), 0);
      counts_padding = false;
    }
    const Shape& reach = convention == kSame ? window.kernel : window.strides;
    for (int axis = 0; axis < window.rank; ++axis) pads[window.rank + axis] += reach[axis] - 1;
  }
  Attributes attributes{{attr::kernel, window.kernel},
                        {attr::strides, window.strides},
                        {attr::pads, pads},
                        {attr::ceil_mode, rounds_up},
                        {attr::count_include_pad, counts_padding}};
  if (const int64_t power = op.integer("p_value", 2); type == kLp) attributes.set({attr::p, power});
  x = emit(type == kMax ? ops::MaxPool : type == kLp ? ops::LpPool : ops::AveragePool, {x}, attributes);
  if (type == kSum) x = x * static_cast<double>(window.kernel.count());
  return is_last ? x : channels_first(x, window.rank);
}

/// [count, size]: row i averages the positions from floor(i * size / count) up to ceil((i + 1) * size / count).
Term averaging_matrix(TermBuilder& builder, Term size, int64_t count) {
  const Term rows = builder.ints({count});
  const Term starts = unsqueeze(count_to(rows), {1}) * size;
  const Term positions = count_to(size) * rows;
  const Term inside =
      emit(ops::And, {emit(ops::Less, {starts, positions + rows}), emit(ops::Less, {positions, starts + size})});
  const Term ones = cast(inside, kFloat32);
  return ones / emit(ops::ReduceSum, {ones, builder.ints({1})});
}

Term map_adaptive_pooling(Operator& op, OpRef) {
  TermBuilder& builder = op.builder;
  const Shape sizes = op.ints("output_size", {1});
  const Term x = op.input(0);
  if (sizes.count() == 1) return emit(ops::ReduceMean, {x, builder.ints({2, 3})});
  const Term across = averaging_matrix(builder, dim_of(x, 3), sizes.back());
  const Term down = averaging_matrix(builder, dim_of(x, 2), sizes[0]);
  return emit(ops::MatMul, {down, emit(ops::MatMul, {x, across}, {{attr::transpose_b, true}})});
}

Term image_size(Term x) { return emit(ops::Shape, {x}, {{attr::start, 2}, {attr::end, 4}}); }

Term resize(Term x, Term sizes, ResizeFilter mode, ResizeMapping coordinates) {
  return emit(ops::Resize, {x, Term{}, Term{}, sizes},
              {{attr::axes, Shape{2, 3}},
               {attr::resize_filter, mode},
               {attr::resize_mapping, coordinates},
               {attr::nearest_mode, NearestRounding::kFloor}});
}

Term map_upsampling(Operator& op, OpRef) {
  op.ignore({"num_args", "num_filter"});
  const int64_t scale = op.integer("scale");
  if (scale < 1) fail(ErrorCode::kModelInvalid, "its scale is ", scale);
  const bool sums = op.choice("multi_input_mode", {"concat", "sum"}) == 1;
  if (op.choice("sample_type", {"nearest", "bilinear"}) == 1) {
    const int64_t kernel = 2 * scale - scale % 2;
    const Term weights = op.weight(1, {op.size(0, 1), 1, kernel, kernel});
    return deconvolve(op.builder, op.input(0), weights, Term{},
                      {{attr::strides, Shape{scale, scale}},
                       {attr::pads, Shape::filled(4, scale / 2)},
                       {attr::groups, op.size(1, 0)}});
  }
  // All inputs grow to the size that the first one does.
  const Term sizes = image_size(op.input(0)) * static_cast<double>(scale);
  std::vector<Term> parts = op.inputs;
  for (Term& part : parts) part = resize(part, sizes, ResizeFilter::kNearest, ResizeMapping::kPixelCentre);
  if (!sums) return concat(parts, 1);
  for (size_t i = 1; i < parts.size(); ++i) parts[0] = parts[0] + parts[i];
  return parts[0];
}

Term resized_size(const Operator& op) {
  enum : uint8_t { kSize, kLike, kOddScale, kEvenDown, kEvenUp, kOddDown, kOddUp };
  TermBuilder& builder = op.builder;
  const int mode =
      op.choice("mode", {"size", "like", "odd_scale", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up"});
  const Shape fixed{op.integer("height", 1), op.integer("width", 1)};
  const double height_scale = op.real("scale_height", 0);
  const Term scales = real_list(builder, {height_scale, op.real("scale_width", height_scale)});
  const auto scaled = [&](Term sizes) { return cast(cast(sizes, kFloat32) * scales, kInt64); };
  if (mode == kLike) return image_size(op.input(1));
  const Term sizes = image_size(op.input(0));
  if (mode == kSize) return height_scale == 0 ? builder.ints(fixed.span()) : scaled(sizes);
  const Term odd = with_number(ops::Mod, sizes, 2);
  if (mode == kOddScale) return scaled(sizes - odd) + odd;
  const Term step = mode <= kEvenUp ? odd : builder.ints({1}) - odd;
  return emit(mode == kEvenUp || mode == kOddUp ? ops::Add : ops::Sub, {sizes, step});
}

Term map_bilinear_resize(Operator& op, OpRef) {
  const auto coordinates = op.flag("align_corners", true) ? ResizeMapping::kAlignCorners : ResizeMapping::kHalfPixel;
  return resize(op.input(0), resized_size(op), ResizeFilter::kLinear, coordinates);
}

Term map_bilinear_sampler(Operator& op, OpRef) {
  return emit(ops::GridSample, {op.input(0), transpose(op.input(1), {0, 2, 3, 1})}, {{attr::align_corners, true}});
}

constexpr Mapping kMappings[] = {
    {"BilinearSampler", kKeepsRank, map_bilinear_sampler},
    {"Convolution Convolution_v1", kOther, map_convolution},
    {"Deconvolution", kOther, map_deconvolution},
    {"FullyConnected", kOther, map_fully_connected},
    {"Pooling Pooling_v1", kKeepsRank, map_pooling},
    {"UpSampling", kKeepsRank, map_upsampling},
    {"_contrib_AdaptiveAvgPooling2D", kKeepsRank, map_adaptive_pooling},
    {"_contrib_BilinearResize2D", kKeepsRank, map_bilinear_resize},
    {"_contrib_DeformableConvolution _contrib_ModulatedDeformableConvolution", kOther, map_deformable_convolution},
    {"dot batch_dot", kOther, map_dot},
};

}  // namespace

std::span<const Mapping> layer_mappings() { return kMappings; }

}  // namespace lanewise::mxnet

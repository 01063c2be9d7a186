#include "formats/tflite/layers.h"

#include <algorithm>

#include "base/checked.h"
#include "formats/formulas.h"
#include "formats/tflite/mappings.h"
#include "ops/vision/ops.h"
#include "ops/window.h"

namespace lanewise::tflite {
namespace {

/// Every window's options start with the padding, and go on with the strides.
bool pads_same(const Operator& op) {
  const auto code = op.options.scalar<uint8_t>(0);
  if (code > 1) fail(ErrorCode::kModelInvalid, "its padding has the unknown code ", code);
  return code == 0;
}

/// The schema lists depth (if there is one), width and height, from `field` on. The graph has the width last.
Shape spatial_option(const Operator& op, int field, int32_t fallback) {
  const auto at = [&](int offset) { return op.options.scalar<int32_t>(field + offset, fallback); };
  return op.type.starts_with("CONV_3D") ? Shape{at(0), at(2), at(1)} : Shape{at(1), at(0)};
}

Attributes window_of(const Operator& op) {
  return {{attr::padding, pads_same(op) ? Padding::kSameUpper : Padding::kExplicit},
          {attr::strides, spatial_option(op, 1, 0)}};
}

int64_t channels_of(const Operator& op, size_t index, int axis) {
  const int64_t channels = op.fixed_size(index, axis);
  if (channels <= 0) fail(ErrorCode::kUnsupported, "input ", index, " has no fixed number of channels");
  return channels;
}

Layer convolution(const Operator& op) {
  const bool is_depthwise = op.type == "DEPTHWISE_CONV_2D";
  const int activation_field = op.type == "CONV_2D" ? 3 : 4;
  Layer layer{.graph_op = ops::Conv, .attributes = window_of(op), .activation = op.activation(activation_field)};
  layer.attributes.set({attr::dilations, spatial_option(op, activation_field + 1, 1)});
  if (is_depthwise) {
    const int64_t multiplier = std::max(op.options.scalar<int32_t>(3), 1);
    const int64_t channels = op.fixed_size(0, -1);
    layer.attributes.set({attr::groups, channels > 0 ? channels : channels_of(op, 1, -1) / multiplier});
  } else if (op.type == "CONV_2D") {
    layer.attributes.set({attr::groups, std::max<int64_t>(op.fixed_size(0, -1) / channels_of(op, 1, -1), 1)});
  }
  return layer;
}

/// A transposed convolution is the gradient of an ordinary one, and its first input is the shape of that one's input.
struct Transposition {
  bool same = false;
  Shape strides;
  Shape dilations;
  /// The kernel's sizes with the dilations' gaps.
  Shape spans;
  /// The spatial sizes of the output, which may be known only in the run.
  Shape output;

  explicit Transposition(const Operator& op) : same(pads_same(op)), strides(spatial_option(op, 1, 0)) {
    const int rank = strides.rank();
    dilations = rank == 3 ? spatial_option(op, 5, 1) : Shape{1, 1};
    const bool is_constant = op.input(0).value().constant != nullptr;
    Shape whole = is_constant ? Shape(op.constant_ints(0)) : op.output_info().signature;
    // Files leave sizes that depend on data at 1, so the declared ones count only if the converter marked the others.
    if (!is_constant && whole.is_static()) whole = {};
    output = whole.rank() == rank + 2 ? whole.slice(1, rank + 1) : Shape::filled(rank, kUnknownDim);
    if (is_constant && !output.is_static()) fail(ErrorCode::kModelInvalid, "its output cannot have dims ", whole);
    for (int axis = 0; axis < rank; ++axis) {
      const int64_t kernel = op.fixed_size(1, rank == 3 ? axis : axis + 1);
      if (kernel <= 0 || strides[axis] <= 0 || dilations[axis] <= 0) {
        fail(ErrorCode::kModelInvalid, "its kernel sizes, strides and dilations must be fixed and positive");
      }
      spans.push_back((kernel - 1) * dilations[axis] + 1);
    }
  }
};

Layer transposed_convolution(const Operator& op) {
  const Transposition form(op);
  const int rank = form.strides.rank();
  Layer layer{ops::ConvTranspose, 2, 1, 3, {{attr::strides, form.strides}, {attr::dilations, form.dilations}}};
  layer.activation = op.activation(rank == 3 ? 4 : 3);
  if (form.output.is_static()) {
    set_transposed_padding(op, layer.data_index, form.same, form.spans, form.output, layer.attributes);
  } else {
    // The largest output that this input can stand for. `arrange_result` cuts it down.
    Shape extra = form.strides;
    for (int64_t& size : extra) --size;
    layer.attributes.set({attr::output_padding, extra});
  }
  return layer;
}

Term crop_transposed(const Operator& op, const Transposition& form, Term whole) {
  TermBuilder& builder = op.builder;
  const int rank = form.strides.rank();
  const Term sizes = slice(as_list(op.input(0)), 0, 1, rank + 1);
  Term starts = builder.ints(Shape::filled(rank, 0).span());
  if (form.same) {
    // The ordinary convolution pads by span - 1 - (size - 1) % stride in all.
    const Term rest = emit(ops::Mod, {sizes - 1, builder.ints(form.strides.span())});
    const Term total = builder.ints(form.spans.span()) - rest - 1;
    starts = with_number(ops::Max, total, 0) / 2;
  }
  const Term axes = builder.ints(Shape{1, 2, 3}.slice(0, rank).span());
  return emit(ops::Slice, {whole, starts, starts + sizes, axes});
}

bool is_transposed(const Operator& op) { return op.type == "TRANSPOSE_CONV" || op.type == "CONV_3D_TRANSPOSE"; }

void map_layer(const Operator& op, OpRef) {
  const Layer layer = layer_of(op);
  Term bias = op.optional_real(layer.bias_index);
  if (bias && bias.rank() != 1) bias = reshape_to(bias, {-1});
  const Term inputs[] = {arrange_data(op, op.real(layer.data_index)), arrange_weights(op, op.real(layer.weights_index)),
                         bias};
  const Term product = emit(layer.graph_op, inputs, layer.attributes);
  op.set_output(arrange_result(op, op.activate(product, layer.activation)));
}

void map_pool(const Operator& op, OpRef graph_op) {
  const bool is_l2 = op.type == "L2_POOL_2D";
  Term x = op.real(0);
  if (is_l2) x = x * x;
  x = emit(graph_op, {x}, pool_attributes(op));
  if (is_l2) x = emit(ops::Sqrt, {x});
  op.set_output(op.activate(x, op.activation(kPoolActivationField)));
}

void map_resize(const Operator& op, OpRef) {
  const Term x = op.type == "RESIZE_BILINEAR" ? op.real(0) : op.input(0);
  const Term inputs[] = {x, Term{}, Term{}, op.input(1)};
  op.set_output(emit(ops::Resize, inputs, resize_attributes(op)));
}

constexpr Mapping kMappings[] = {
    {"AVERAGE_POOL_2D", map_pool, ops::AveragePool},
    {"BATCH_MATMUL", map_layer},
    {"CONV_2D", map_layer},
    {"CONV_3D", map_layer},
    {"CONV_3D_TRANSPOSE", map_layer},
    {"DEPTHWISE_CONV_2D", map_layer},
    {"FULLY_CONNECTED", map_layer},
    {"L2_POOL_2D", map_pool, ops::AveragePool},
    {"MAX_POOL_2D", map_pool, ops::MaxPool},
    {"RESIZE_BILINEAR", map_resize},
    {"RESIZE_NEAREST_NEIGHBOR", map_resize},
    {"TRANSPOSE_CONV", map_layer},
};

}  // namespace

std::span<const Mapping> layer_mappings() { return kMappings; }

void set_transposed_padding(const Operator& op, size_t data_index, bool same, const Shape& spans, const Shape& output,
                            Attributes& attributes) {
  checked_byte_size(ElementType::kUint8, output);
  const Shape strides(attributes[attr::strides]);
  const int rank = strides.rank();
  Shape pads = Shape::filled(int64_t{2} * rank, 0);
  Shape extra = Shape::filled(rank, 0);
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t stride = strides[axis];
    const int64_t steps = same ? ceil_div(output[axis], stride) : (output[axis] - spans[axis] + stride) / stride;
    const int64_t input = op.fixed_size(data_index, axis + 1);
    pads[axis] = std::max<int64_t>((steps - 1) * stride + spans[axis] - output[axis], 0) / 2;
    const int64_t reach = checked_mul((input == kUnknownDim ? steps : input) - 1, stride) + spans[axis];
    const int64_t surplus = reach - pads[axis] - output[axis];
    (surplus >= 0 ? pads[rank + axis] : extra[axis]) = std::abs(surplus);
  }
  attributes.set({attr::pads, pads});
  attributes.set({attr::output_padding, extra});
}

Layer layer_of(const Operator& op) {
  if (is_transposed(op)) return transposed_convolution(op);
  if (op.type == "BATCH_MATMUL")
    return {.graph_op = ops::MatMul, .attributes = {{attr::transpose_b, op.options.flag(1)}}};
  if (op.type != "FULLY_CONNECTED") return convolution(op);
  if (op.options.scalar<uint8_t>(1) != 0) {
    fail(ErrorCode::kUnsupported, "its weights are shuffled. Convert the model with a current converter.");
  }
  constexpr int kQuantSpecField = 5;
  if (op.options.range(kQuantSpecField).size > 0) fail(ErrorCode::kUnsupported, "Lanewise lacks its option quant_spec");
  return {.graph_op = ops::MatMul, .attributes = {{attr::transpose_b, true}}, .activation = op.activation(0)};
}

Term arrange_data(const Operator& op, Term data) {
  if (op.type == "BATCH_MATMUL" && op.options.flag(0)) return swap_axes(data, -2, -1);
  constexpr int kKeepDimsField = 2;
  if (op.type != "FULLY_CONNECTED" || op.options.flag(kKeepDimsField)) return data;
  if (data.rank() == 2 && op.fixed_size(0, 1) == op.fixed_size(1, -1)) return data;
  return reshape(data, {-1, dim_of(op.input(1), -1)});
}

Term arrange_weights(const Operator& op, Term weights) {
  if (op.type == "DEPTHWISE_CONV_2D") return transpose(weights, {3, 1, 2, 0});
  if (op.type == "CONV_3D") return transpose(weights, {4, 0, 1, 2, 3});
  if (op.type == "CONV_3D_TRANSPOSE") return transpose(weights, {3, 0, 1, 2, 4});
  return weights;
}

Term arrange_result(const Operator& op, Term result) {
  if (!is_transposed(op)) return result;
  const Transposition form(op);
  return form.output.is_static() ? result : crop_transposed(op, form, result);
}

Attributes pool_attributes(const Operator& op) {
  Attributes attributes = window_of(op);
  attributes.set({attr::kernel, spatial_option(op, 3, 0)});
  return attributes;
}

Attributes resize_attributes(const Operator& op) {
  const bool is_linear = op.type == "RESIZE_BILINEAR";
  const bool aligns_corners = op.options.flag(is_linear ? 2 : 0);
  const bool has_half_pixels = op.options.flag(is_linear ? 3 : 1);
  if (aligns_corners && has_half_pixels) fail(ErrorCode::kModelInvalid, "it both aligns corners and centres pixels");
  using enum ResizeMapping;
  const ResizeMapping centred = is_linear ? kHalfPixel : kPixelCentre;
  const ResizeMapping coordinates = aligns_corners ? kAlignCorners : has_half_pixels ? centred : kAsymmetric;
  return {{attr::axes, Shape{1, 2}},
          {attr::resize_filter, is_linear ? ResizeFilter::kLinear : ResizeFilter::kNearest},
          {attr::resize_mapping, coordinates},
          {attr::nearest_mode, aligns_corners ? NearestRounding::kPreferCeil : NearestRounding::kFloor},
          {attr::multiply_by_step, true}};
}

}  // namespace lanewise::tflite

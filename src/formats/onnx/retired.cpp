// Operators that early versions of ONNX had on trial, and their later stand-ins in the domain com.microsoft.

#include <algorithm>

#include "formats/onnx/converters.h"
#include "ops/standard/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

Term listed_floats(SourceNode& node, const char* name) {
  const std::vector<float> list = node.reals(name);
  return {&node.builder(), node.builder().constant(Tensor::copy_of(kFloat32, {std::ssize(list)}, list.data()))};
}

Term convert_affine(SourceNode& node) { return node.input() * node.real("alpha", 1) + node.real("beta", 0); }
Term convert_scale(SourceNode& node) { return node.input() * node.real("scale", 1); }

Term convert_image_scaler(SourceNode& node) {
  const Term bias = cast(listed_floats(node, "bias"), node.input().type());
  return bias.dim(0) == 0 ? convert_scale(node) : convert_scale(node) + unsqueeze(bias, {1, 2});
}

Term convert_crop(SourceNode& node) {
  enum Border : uint8_t { kLeft, kTop, kRight, kBottom };
  const Ints border = node.ints("border");
  const Ints size = node.ints("scale");
  const auto is_negative = [](int64_t entry) { return entry < 0; };
  if (border.size() != 4 || (!size.empty() && size.size() != 2) || std::ranges::any_of(border, is_negative) ||
      std::ranges::any_of(size, is_negative)) {
    fail(ErrorCode::kModelInvalid, "it needs four borders and perhaps two sizes, but has ", border, " and ", size);
  }
  const Term& x = node.input();
  const Term starts = x.ints({border[kTop], border[kLeft]});
  const Term ends = size.empty() ? dims_of(x, 2) - x.ints({border[kBottom], border[kRight]}) : starts + x.ints(size);
  // The reshape refuses an image that is too small, which the slice would accept.
  return reshape(emit(ops::Slice, {x, starts, ends, x.ints({2, 3})}), {dims_of(x, 0, 2), ends - starts});
}

Term convert_fill(SourceNode& node) {
  Builder& builder = node.builder();
  Term shape{&builder, builder.ints(node.ints("shape"))};
  const bool is_list = node.flag("input_as_shape");
  if (const Term like = node.optional(0)) shape = is_list ? like : dims_of(like);
  shape = sizes(shape, {shape, shape.ints(node.ints("extra_shape"))});
  if (node.is("GivenTensorFill")) return reshape(listed_floats(node, "values"), {shape});
  const Term value = shape.constant(Tensor::filled(kFloat32, {}, node.real("value", 0)));
  return expand(cast(value, node.data_type("dtype", {kFloat32})), {shape});
}

Term convert_expand_dims(SourceNode& node) { return emit(ops::Unsqueeze, {node.input(), reshape(node.input(1), {1})}); }

Term convert_pad(SourceNode& node) {
  const Term value = node.optional(2) ? to_scalar(node.input(2)) : Term{};
  return emit(ops::Pad, {node.input(), reshape(node.input(1), {-1}), value}, node.copy({attr::pad_mode}));
}

Term convert_range(SourceNode& node) {
  const Term step = node.optional(2) ? node.input(2) : node.input().scalar(1);
  return convert_as(node, "Range", {node.input(), node.input(1), step});
}

constexpr Converter kConverters[] = {
    {"Affine", convert_affine},
    {"ConstantFill", convert_fill},
    {"Crop", convert_crop},
    {"DynamicSlice", convert_unchanged, ops::Slice},
    {"GivenTensorFill", convert_fill},
    {"ImageScaler", convert_image_scaler},
    {"Scale", convert_scale},
    {"com.microsoft.ExpandDims", convert_expand_dims},
    {"com.microsoft.GatherND", convert_unchanged, ops::GatherND},
    {"com.microsoft.Pad", convert_pad},
    {"com.microsoft.Range", convert_range},
};

}  // namespace

std::span<const Converter> retired_converters() { return kConverters; }

}  // namespace lanewise::onnx

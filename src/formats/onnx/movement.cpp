#include "base/string_table.h"
#include "formats/onnx/converters.h"
#include "ops/standard/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

Term convert_constant(SourceNode& node) {
  Builder& builder = node.builder();
  if (node.has("value_float")) return {&builder, builder.scalar(kFloat32, node.real("value_float", 0))};
  if (node.has("value_ints")) return {&builder, builder.ints(node.ints("value_ints"))};
  if (node.has("value_int")) {
    const int64_t number = node.integer("value_int");
    return {&builder, builder.constant(Tensor::copy_of(kInt64, {}, &number))};
  }
  if (node.has("value_floats")) {
    const std::vector<float> list = node.reals("value_floats");
    return {&builder, builder.constant(Tensor::copy_of(kFloat32, {std::ssize(list)}, list.data()))};
  }
  if (node.has("value_string")) {
    const std::string text(node.text("value_string"));
    return {&builder, builder.constant(make_strings({}, {&text, 1}))};
  }
  if (node.has("value_strings")) {
    const std::span<const std::string> texts = node.texts("value_strings");
    return {&builder, builder.constant(make_strings({std::ssize(texts)}, texts))};
  }
  return node.tensor(node.has("sparse_value") ? "sparse_value" : "value");
}

Term convert_constant_of_shape(SourceNode& node) {
  const Term& shape = node.input();
  const Term value = node.has("value") ? to_scalar(node.tensor("value")) : cast(shape.integer(0), kFloat32);
  return expand(value, {shape});
}

Term convert_eye_like(SourceNode& node) {
  const Term& x = node.input();
  const Term diagonals = count_to(dim_of(x, 1)) - unsqueeze(count_to(dim_of(x, 0)), {1});
  return cast(emit(ops::Equal, {diagonals, x.integer(node.integer("k", 0))}), node.data_type("dtype", x.data_type()));
}

Term convert_range(SourceNode& node) {
  node.ignore({"stash_type"});
  return emit(ops::Range, {to_scalar(node.input()), to_scalar(node.input(1)), to_scalar(node.input(2))});
}

Term convert_shape(SourceNode& node) {
  return dims_of(node.input(), node.integer("start", 0), node.integer("end", INT64_MAX));
}

Term convert_reshape(SourceNode& node) {
  return emit(ops::Reshape, {node.input(), node.ints_or_input("shape", 1)}, node.copy({attr::allowzero}));
}

Term convert_flatten(SourceNode& node) {
  return emit(ops::Flatten, {node.input()}, {{attr::flatten_axis, node.integer("axis", 1)}});
}

Term convert_squeeze(SourceNode& node) {
  Term axes = node.ints_or_input("axes", 1);
  if (axes && axes.rank() == 0) axes = unsqueeze(axes, {0});
  return emit(node.graph_op(), {node.input(), node.is("Squeeze") && axes && axes.dim(0) == 0 ? Term{} : axes});
}

Term convert_transpose(SourceNode& node) { return convert_with(node, {attr::perm}); }

Term convert_concat(SourceNode& node) {
  const int64_t axis = node.opset() < 4 ? node.integer("axis", 1) : node.integer("axis");
  return emit_outputs(ops::Concat, node.inputs(), 1, {{attr::axis, axis}})[0];
}

Term convert_split(SourceNode& node) {
  const Term lengths = node.ints_or_input("split", 1);
  const int64_t count = node.integer("num_outputs", static_cast<int64_t>(node.output_count()));
  if (count != static_cast<int64_t>(node.output_count())) {
    fail(ErrorCode::kModelInvalid, "num_outputs is ", count, ", but it has ", node.output_count(), " outputs");
  }
  return node.set_outputs(emit_outputs(ops::Split, {node.input(), lengths && lengths.dim(0) == 0 ? Term{} : lengths},
                                       node.output_count(), {{attr::axis, node.integer("axis", 0)}}));
}

Term convert_tile(SourceNode& node) {
  node.refuse_input(2, "axis");
  return convert_unchanged(node);
}

Term convert_pad(SourceNode& node) {
  const Term& x = node.input();
  if (node.opset() >= 11) return convert_with(node, {attr::pad_mode});
  const Term pads = x.ints(node.ints(node.has("paddings") ? "paddings" : "pads"));
  return emit(ops::Pad, {x, pads, x.scalar(node.real("value", 0))}, node.copy({attr::pad_mode}));
}

Term convert_center_crop_pad(SourceNode& node) {
  const Term& x = node.input();
  const Term axes = node.has("axes") ? x.ints(node.ints("axes")) : axes_from(x, 0);
  const Term growth = cast(node.input(1), kInt64) - emit(ops::Gather, {dims_of(x), axes});
  const Term before = growth / x.integer(2);
  // Negative padding crops.
  return emit(ops::Pad, {x, sizes(x, {before, growth - before}), {}, axes});
}

int64_t block_size(SourceNode& node) {
  constexpr int64_t kMaxBlockSize = 1 << 20;
  const int64_t size = node.integer("blocksize");
  if (size < 1 || size > kMaxBlockSize) fail(ErrorCode::kModelInvalid, "the attribute blocksize is ", size);
  return size;
}

Term convert_depth_to_space(SourceNode& node) {
  const Term& x = node.input();
  const int64_t block = block_size(node);
  const Term batch = dim_of(x, 0);
  const Term channels = dim_of(x, 1) / x.integer(block * block);
  const Term area = dims_of(x, 2);
  const Term moved = node.choice("mode", {"DCR", "CRD"}) == 0
                         ? transpose(reshape(x, {batch, block, block, channels, area}), {0, 3, 4, 1, 5, 2})
                         : transpose(reshape(x, {batch, channels, block, block, area}), {0, 1, 4, 2, 5, 3});
  return reshape(moved, {batch, channels, area * x.integer(block)});
}

Term convert_space_to_depth(SourceNode& node) {
  const Term& x = node.input();
  const int64_t block = block_size(node);
  const Term height = dim_of(x, 2) / x.integer(block);
  const Term width = dim_of(x, 3) / x.integer(block);
  const Term blocks = reshape(x, {dims_of(x, 0, 2), height, block, width, block});
  const Shape order = node.choice("mode", {"DCR", "CRD"}) == 0 ? Shape{0, 3, 5, 1, 2, 4} : Shape{0, 1, 3, 5, 2, 4};
  return reshape(transpose(blocks, order), {dim_of(x, 0), dim_of(x, 1) * x.integer(block * block), height, width});
}

constexpr Converter kConverters[] = {
    {"CenterCropPad", convert_center_crop_pad},
    {"Concat", convert_concat},
    {"Constant", convert_constant},
    {"ConstantOfShape", convert_constant_of_shape},
    {"DepthToSpace", convert_depth_to_space},
    {"Expand", convert_unchanged, ops::Expand},
    {"EyeLike", convert_eye_like},
    {"Flatten", convert_flatten},
    {"Pad", convert_pad, ops::Pad},
    {"Range", convert_range},
    {"Reshape", convert_reshape},
    {"Shape", convert_shape},
    {"Size", convert_unchanged, ops::Size},
    {"SpaceToDepth", convert_space_to_depth},
    {"Split", convert_split},
    {"Squeeze", convert_squeeze, ops::Squeeze},
    {"Tile", convert_tile, ops::Tile},
    {"Transpose", convert_transpose, ops::Transpose},
    {"Unsqueeze", convert_squeeze, ops::Unsqueeze},
};

}  // namespace

std::span<const Converter> movement_converters() { return kConverters; }

}  // namespace lanewise::onnx

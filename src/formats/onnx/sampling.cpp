#include <algorithm>

#include "formats/onnx/converters.h"

namespace lanewise::onnx {
namespace {

Term convert_affine_grid(SourceNode& node) {
  const Term& theta = node.input();
  const Term& size = node.input(1);
  const int64_t axes = std::max(theta.dim(1), size.dim(0) - 2);
  if (axes != 2 && axes != 3) fail(ErrorCode::kUnsupported, "it must be known at load to have 2 or 3 spatial axes");
  const bool align_corners = node.flag("align_corners");
  const Term matrices = reshape(theta, {dim_of(theta, 0), expand(size.integer(1), {axes}), axes, axes + 1});
  const auto column = [&](int64_t index) { return emit("Gather", {matrices, size.integer(index)}, {{"axis", -1}}); };
  Term grid = column(axes);
  // The first coordinate runs along the last spatial axis.
  for (int64_t coordinate = 0; coordinate < axes; ++coordinate) {
    const Term extent = emit("Gather", {size, size.integer(-1 - coordinate)});
    const Term doubled = cast(count_to(extent), theta.type()) * 2;
    const Term length = cast(extent, theta.type());
    const Term fraction =
        align_corners ? doubled / emit("Max", {length + -1, length.scalar(1)}) : (doubled + 1) / length;
    grid = grid + column(coordinate) * along_axis(fraction + -1, grid, axes - coordinate);
  }
  return grid;
}

Term convert_grid_sample(SourceNode& node) {
  constexpr const char* kModes[] = {"linear", "nearest", "cubic", "linear", "cubic"};
  Attributes attributes = node.copy({"align_corners", "padding_mode"});
  attributes.set({"mode", kModes[node.choice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"})]});
  return emit("GridSample", {node.input(), node.input(1)}, attributes);
}

Term convert_roi_align(SourceNode& node) {
  Attributes attributes = node.copy({"mode", "output_height", "output_width", "sampling_ratio", "spatial_scale"});
  constexpr const char* kName = "coordinate_transformation_mode";
  attributes.set({kName, node.text(kName, node.opset() < 16 ? "output_half_pixel" : "half_pixel")});
  return emit_outputs("RoiAlign", node.inputs(), 1, attributes)[0];
}

Term convert_max_roi_pool(SourceNode& node) {
  const std::span<const int64_t> size = node.ints("pooled_shape");
  if (size.size() != 2) fail(ErrorCode::kModelInvalid, "pooled_shape is ", size, ", but must be a height and a width");
  return emit(
      "RoiMaxPool", {node.input(), node.input(1)},
      {{"output_height", size[0]}, {"output_width", size[1]}, {"spatial_scale", node.real("spatial_scale", 1)}});
}

Term convert_deform_conv(SourceNode& node) {
  return convert_with(node, {"dilations", "group", "kernel_shape", "offset_group", "pads", "strides"});
}

Term convert_col_to_image(SourceNode& node) { return convert_with(node, {"dilations", "pads", "strides"}); }
Term convert_max_unpool(SourceNode& node) { return convert_with(node, {"kernel_shape", "pads", "strides"}); }

constexpr Converter kConverters[] = {
    {"AffineGrid", convert_affine_grid},  //
    {"Col2Im", convert_col_to_image},
    {"DeformConv", in_float32<convert_deform_conv>},
    {"GridSample", in_float32<convert_grid_sample>},
    {"MaxRoiPool", in_float32<convert_max_roi_pool>},
    {"MaxUnpool", convert_max_unpool},
    {"RoiAlign", in_float32<convert_roi_align>},
    {"com.microsoft.GridSample", convert_grid_sample},
};

}  // namespace

std::span<const Converter> sampling_converters() { return kConverters; }

}  // namespace lanewise::onnx

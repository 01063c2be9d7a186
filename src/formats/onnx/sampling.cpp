#include <algorithm>

#include "formats/onnx/converters.h"
#include "ops/vision/ops.h"

namespace lanewise::onnx {
namespace {

Term convert_affine_grid(SourceNode& node) {
  const Term& theta = node.input();
  const Term& size = node.input(1);
  const int64_t axes = std::max(theta.dim(1), size.dim(0) - 2);
  if (axes != 2 && axes != 3) fail(ErrorCode::kUnsupported, "it must be known at load to have 2 or 3 spatial axes");
  const bool align_corners = node.flag("align_corners");
  const Term matrices = reshape(theta, {dim_of(theta, 0), expand(size.integer(1), {axes}), axes, axes + 1});
  const auto column = [&](int64_t index) {
    return emit(ops::Gather, {matrices, size.integer(index)}, {{attr::axis, -1}});
  };
  Term grid = column(axes);
  // The first coordinate runs along the last spatial axis.
  for (int64_t coordinate = 0; coordinate < axes; ++coordinate) {
    const Term extent = emit(ops::Gather, {size, size.integer(-1 - coordinate)});
    const Term doubled = cast(count_to(extent), theta.type()) * 2;
    const Term length = cast(extent, theta.type());
    const Term fraction =
        align_corners ? doubled / emit(ops::Max, {length + -1, length.scalar(1)}) : (doubled + 1) / length;
    grid = grid + column(coordinate) * along_axis(fraction + -1, grid, axes - coordinate);
  }
  return grid;
}

Term convert_grid_sample(SourceNode& node) {
  using enum ResizeFilter;
  constexpr ResizeFilter kModes[] = {kLinear, kNearest, kCubic, kLinear, kCubic};
  Attributes attributes = node.copy({attr::align_corners, attr::padding_mode});
  attributes.set(
      {attr::grid_filter, kModes[node.choice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"})]});
  return emit(ops::GridSample, {node.input(), node.input(1)}, attributes);
}

Term convert_roi_align(SourceNode& node) {
  Attributes attributes = node.copy({attr::roi_pooling, attr::roi_mapping, attr::output_height, attr::output_width,
                                     attr::sampling_ratio, attr::spatial_scale});
  if (node.opset() < 16 && !attributes.has(attr::roi_mapping))
    attributes.set({attr::roi_mapping, RoiMapping::kOutputHalfPixel});
  return emit_outputs(ops::RoiAlign, node.inputs(), 1, attributes)[0];
}

Term convert_max_roi_pool(SourceNode& node) {
  const std::span<const int64_t> size = node.ints("pooled_shape");
  if (size.size() != 2) fail(ErrorCode::kModelInvalid, "pooled_shape is ", size, ", but must be a height and a width");
  return emit(ops::RoiMaxPool, {node.input(), node.input(1)},
              {{attr::output_height, size[0]},
               {attr::output_width, size[1]},
               {attr::spatial_scale, node.real("spatial_scale", 1)}});
}

Term convert_deform_conv(SourceNode& node) {
  return convert_with(
      node, {attr::dilations, attr::group, attr::kernel_shape, attr::offset_group, attr::pads, attr::strides});
}

Term convert_col_to_image(SourceNode& node) { return convert_with(node, {attr::dilations, attr::pads, attr::strides}); }
Term convert_max_unpool(SourceNode& node) {
  return convert_with(node, {attr::kernel_shape, attr::pads, attr::strides});
}

constexpr Converter kConverters[] = {
    {"AffineGrid", convert_affine_grid},  //
    {"Col2Im", convert_col_to_image, ops::Col2Im},
    {"DeformConv", in_float32<convert_deform_conv>, ops::DeformConv},
    {"GridSample", in_float32<convert_grid_sample>},
    {"MaxRoiPool", in_float32<convert_max_roi_pool>},
    {"MaxUnpool", convert_max_unpool, ops::MaxUnpool},
    {"RoiAlign", in_float32<convert_roi_align>},
    {"com.microsoft.GridSample", convert_grid_sample},
};

}  // namespace

std::span<const Converter> sampling_converters() { return kConverters; }

}  // namespace lanewise::onnx

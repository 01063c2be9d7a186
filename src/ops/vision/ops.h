#pragma once

#include "ops/standard/ops.h"

// The operators that sample pictures and choose boxes, and their attributes. docs/graph-operators.md defines them.

namespace lanewise {

enum class ResizeFilter : uint8_t { kNearest, kLinear, kCubic };
/// How an output position maps to an input coordinate.
enum class ResizeMapping : uint8_t {
  kHalfPixel,
  kSymmetric,
  kPytorch,
  kAlignCorners,
  kAsymmetric,
  kPixelCentre,
  kCrop
};
enum class NearestRounding : uint8_t { kPreferFloor, kPreferCeil, kFloor, kCeil };
enum class AspectPolicy : uint8_t { kStretch, kNotLarger, kNotSmaller };
enum class GridBorder : uint8_t { kZeros, kRepeat, kReflect };
enum class RoiPooling : uint8_t { kAverage, kMax };
enum class RoiMapping : uint8_t { kHalfPixel, kOutputHalfPixel };

namespace attr {

inline constexpr Key<ResizeFilter> resize_filter{"mode", ResizeFilter::kNearest, "nearest, linear, cubic"};
inline constexpr Key<ResizeMapping> resize_mapping{
    "coordinate_transformation_mode", ResizeMapping::kHalfPixel,
    "half_pixel, half_pixel_symmetric, pytorch_half_pixel, align_corners, asymmetric, tf_half_pixel_for_nn, "
    "tf_crop_and_resize"};
inline constexpr Key<NearestRounding> nearest_mode{"nearest_mode", NearestRounding::kPreferFloor,
                                                   "round_prefer_floor, round_prefer_ceil, floor, ceil"};
inline constexpr Key<AspectPolicy> keep_aspect_ratio_policy{"keep_aspect_ratio_policy", AspectPolicy::kStretch,
                                                            "stretch, not_larger, not_smaller"};
inline constexpr Key<Ints> axes{"axes"};
inline constexpr Key<bool> antialias{"antialias", false};
inline constexpr Key<bool> exclude_outside{"exclude_outside", false};
inline constexpr Key<double> cubic_coeff_a{"cubic_coeff_a", -0.75};
inline constexpr Key<double> extrapolation_value{"extrapolation_value", 0};
inline constexpr Key<bool> multiply_by_step{"multiply_by_step", false};

inline constexpr Key<ResizeFilter> grid_filter{"mode", ResizeFilter::kLinear};
inline constexpr Key<GridBorder> padding_mode{"padding_mode", GridBorder::kZeros, "zeros, border, reflection"};
inline constexpr Key<bool> align_corners{"align_corners", false};
inline constexpr Key<RoiPooling> roi_pooling{"mode", RoiPooling::kAverage, "avg, max"};
inline constexpr Key<RoiMapping> roi_mapping{"coordinate_transformation_mode", RoiMapping::kHalfPixel,
                                             "half_pixel, output_half_pixel"};
inline constexpr Key<int64_t> output_height{"output_height", 1};
inline constexpr Key<int64_t> output_width{"output_width", 1};
inline constexpr Key<double> sampling_ratio{"sampling_ratio", 0};
inline constexpr Key<double> spatial_scale{"spatial_scale", 1};
inline constexpr Key<int64_t> group{"group", 1};
inline constexpr Key<int64_t> offset_group{"offset_group", 1};
inline constexpr Key<Ints> kernel_shape{"kernel_shape"};

inline constexpr Key<double> score_threshold{"score_threshold"};
inline constexpr Key<double> iou_threshold{"iou_threshold"};
inline constexpr Key<int64_t> top_k{"top_k", 0};
inline constexpr Key<int64_t> classes{"classes"};
inline constexpr Key<int64_t> classes_per_box{"classes_per_box"};
inline constexpr Key<int64_t> max_detections{"max_detections"};
inline constexpr Key<int64_t> per_class{"per_class"};
inline constexpr Key<int64_t> box_column{"box_column"};
inline constexpr Key<int64_t> score_column{"score_column"};
inline constexpr Key<int64_t> class_column{"class_column"};
inline constexpr Key<int64_t> background{"background", -1};
inline constexpr Key<bool> across_classes{"across_classes", false};
inline constexpr Key<bool> centred{"centred", false};
inline constexpr Key<bool> centred_output{"centred_output", false};
inline constexpr Key<bool> marks{"marks", false};
inline constexpr Key<int64_t> stride{"stride"};
inline constexpr Key<double> min_size{"min_size"};
inline constexpr Key<int64_t> regions{"regions"};

}  // namespace attr

namespace ops {

inline constexpr Op Resize{"Resize", 0,
                           keys<attr::resize_filter, attr::resize_mapping, attr::nearest_mode,
                                attr::keep_aspect_ratio_policy, attr::axes, attr::antialias, attr::exclude_outside,
                                attr::cubic_coeff_a, attr::extrapolation_value, attr::multiply_by_step>};
inline constexpr Op GridSample{"GridSample", 0, keys<attr::grid_filter, attr::padding_mode, attr::align_corners>};
inline constexpr Op RoiAlign{"RoiAlign", 0,
                             keys<attr::roi_pooling, attr::roi_mapping, attr::output_height, attr::output_width,
                                  attr::sampling_ratio, attr::spatial_scale>};
inline constexpr Op DeformConv{"DeformConv", 0,
                               keys<attr::strides, attr::dilations, attr::pads, attr::padding, attr::kernel_shape,
                                    attr::group, attr::offset_group>};
inline constexpr Op Col2Im{"Col2Im", 0, keys<attr::strides, attr::dilations, attr::pads, attr::padding>};
inline constexpr Op MaxUnpool{"MaxUnpool", 0,
                              keys<attr::strides, attr::dilations, attr::pads, attr::padding, attr::kernel_shape>};

inline constexpr Op SuppressBoxes{"SuppressBoxes"};
inline constexpr Op SelectDetections{"SelectDetections", 0,
                                     keys<attr::classes, attr::max_detections, attr::classes_per_box, attr::per_class,
                                          attr::score_threshold, attr::iou_threshold>};
inline constexpr Op SuppressRows{
    "SuppressRows", 0,
    keys<attr::box_column, attr::score_column, attr::class_column, attr::background, attr::score_threshold, attr::top_k,
         attr::iou_threshold, attr::across_classes, attr::centred, attr::centred_output, attr::marks>};
inline constexpr Op ProposeRegions{"ProposeRegions", 0,
                                   keys<attr::stride, attr::min_size, attr::top_k, attr::iou_threshold, attr::regions>};
inline constexpr Op RoiMaxPool{"RoiMaxPool", 0, keys<attr::output_height, attr::output_width, attr::spatial_scale>};

}  // namespace ops

}  // namespace lanewise

// The heads of SSD, YOLO and the R-CNNs. A box is (left, top, right, bottom), or (x, y, width, height) if centred.

#include <cmath>

#include "base/interrupt.h"
#include "formats/mxnet/operator.h"
#include "formats/term.h"
#include "ops/vision/ops.h"

namespace lanewise::mxnet {
namespace {

using enum ElementType;
using enum Kind;

/// The first two and the last two numbers of each box.
struct Halves {
  Term first;
  Term second;
};

Halves halves_of(Term boxes) { return {slice(boxes, -1, 0, 2), slice(boxes, -1, 2, 4)}; }

Halves to_centres(const Halves& corners) {
  return {(corners.first + corners.second) * 0.5, corners.second - corners.first};
}

Halves to_corners(const Halves& centred) {
  const Term reach = centred.second * 0.5;
  return {centred.first - reach, centred.first + reach};
}

Term joined(const Halves& halves) { return emit(ops::Concat, {halves.first, halves.second}, {{attr::axis, -1}}); }

bool is_centred(const Operator& op, const char* name) { return op.choice(name, {"corner", "center"}) == 1; }

/// The corners of centred anchors that are moved by a share of their size, and scaled by an exponential.
Term decode(Term offsets, const Halves& anchors, double max_exponent) {
  Halves change = halves_of(offsets);
  if (max_exponent > 0) change.second = with_number(ops::Min, change.second, max_exponent);
  const Term centres = change.first * anchors.second + anchors.first;
  const Term sizes = emit(ops::Exp, {change.second}) * anchors.second;
  return joined(to_corners({centres, sizes}));
}

Term map_box_decode(Operator& op, OpRef) {
  const Term deviations =
      real_list(op.builder, {op.real("std0", 1), op.real("std1", 1), op.real("std2", 1), op.real("std3", 1)});
  Halves anchors = halves_of(op.input(1));
  if (op.choice("format", {"center", "corner"}) == 1) anchors = to_centres(anchors);
  return decode(op.input(0) * deviations, anchors, op.real("clip", -1));
}

Term map_box_iou(Operator& op, OpRef) {
  const auto corners = [&](size_t input, const Shape& sizes) {
    const Halves halves = halves_of(reshape_to(op.input(input), sizes));
    return is_centred(op, "format") ? to_corners(halves) : halves;
  };
  const auto area = [&](const Halves& box) {
    const Term sides = with_number(ops::Max, box.second - box.first, 0);
    return emit(ops::ReduceProd, {sides, op.builder.ints({-1})});
  };
  const auto leading = [&](size_t input) { return emit(ops::Shape, {op.input(input)}, {{attr::end, -1}}); };
  const Halves a = corners(0, {-1, 1, 4});
  const Halves b = corners(1, {1, -1, 4});
  const Term shared = area({emit(ops::Max, {a.first, b.first}), emit(ops::Min, {a.second, b.second})});
  const Term ratio = shared / (area(a) + area(b) - shared);
  const Term overlap = where(with_number(ops::Greater, shared, 0), ratio, shared);
  return reshape(overlap, {leading(0), leading(1)});
}

Term map_box_nms(Operator& op, OpRef) {
  return emit(ops::SuppressRows, {op.input(0)},
              {{attr::iou_threshold, op.real("overlap_thresh", 0.5)},
               {attr::score_threshold, op.real("valid_thresh", 0)},
               {attr::top_k, op.integer("topk", -1)},
               {attr::box_column, op.integer("coord_start", 2)},
               {attr::score_column, op.integer("score_index", 1)},
               {attr::class_column, op.integer("id_index", -1)},
               {attr::background, op.integer("background_id", -1)},
               {attr::across_classes, op.flag("force_suppress")},
               {attr::centred, is_centred(op, "in_format")},
               {attr::centred_output, is_centred(op, "out_format")}});
}

Term clip_to_image(const Operator& op, Term boxes, bool by_default) {
  return op.flag("clip", by_default) ? emit(ops::Clip, {boxes}, {{attr::min, 0}, {attr::max, 1}}) : boxes;
}

/// At each position of the feature map: a box of every size with the first ratio, then the other ratios.
Term map_multibox_prior(Operator& op, OpRef) {
  TermBuilder& builder = op.builder;
  const std::vector<double> sizes = op.reals("sizes", {1});
  const std::vector<double> ratios = op.reals("ratios", {1});
  const std::vector<double> steps = op.reals("steps", {-1, -1});
  const std::vector<double> offsets = op.reals("offsets", {0.5, 0.5});
  if (steps.size() != 2 || offsets.size() != 2) fail(ErrorCode::kModelInvalid, "it needs two steps and two offsets");
  std::vector<double> sides;
  for (size_t i = 0; i + 1 < sizes.size() + ratios.size(); ++i) {
    const double size = sizes[i < sizes.size() ? i : 0];
    const double stretch = std::sqrt(ratios[i < sizes.size() ? 0 : i + 1 - sizes.size()]);
    sides.insert(sides.end(), {size * stretch, size / stretch});
  }
  Term extents[2];
  Term centres = builder.scalar(kFloat32, 0);
  for (const int axis : {0, 1}) {
    const Term count = dim_of(op.input(0), 2 + axis);
    extents[axis] = cast(count, kFloat32);
    const Term step =
        steps[0] > 0 && steps[1] > 0 ? builder.scalar(kFloat32, steps[axis]) : emit(ops::Reciprocal, {extents[axis]});
    const Term places = cast(count_to(count), kFloat32) + offsets[axis];
    const Term along = reshape_to(places * step, axis == 0 ? Shape{-1, 1, 1, 1} : Shape{-1, 1, 1});
    const Term direction = real_list(builder, {axis == 0 ? 0.0 : 1.0, axis == 0 ? 1.0 : 0.0});
    centres = centres + along * direction;
  }
  // Sizes are shares of the height, so widths are corrected for the map's aspect.
  const Term aspect[] = {extents[0] / extents[1], real_list(builder, {1})};
  const Term shapes = reshape_to(real_list(builder, sides), {-1, 2}) * concat(aspect, 0);
  return clip_to_image(op, reshape_to(joined(to_corners({centres, shapes})), {1, -1, 4}), false);
}

Term map_multibox_detection(Operator& op, OpRef) {
  TermBuilder& builder = op.builder;
  op.choice("background_id", {"0"});
  const Term offsets =
      reshape_to(op.input(1), {0, -1, 4}) * real_list(builder, op.reals("variances", {0.1, 0.1, 0.2, 0.2}));
  const Term boxes = decode(offsets, to_centres(halves_of(op.input(2))), 0);
  const Term scores = transpose(slice(op.input(0), 1, 1, INT64_MAX), {0, 2, 1});
  const Term rows[] = {cast(emit(ops::ArgMax, {scores}, {{attr::axis, 2}}), kFloat32),
                       emit(ops::ReduceMax, {scores, builder.ints({2})}), clip_to_image(op, boxes, true)};
  // Both thresholds are inclusive here.
  const auto just_below = [](double bound) { return std::nextafter(static_cast<float>(bound), -1.0F); };
  return emit(ops::SuppressRows, {concat(rows, 2)},
              {{attr::iou_threshold, just_below(op.real("nms_threshold", 0.5))},
               {attr::score_threshold, just_below(op.real("threshold", 0.01))},
               {attr::top_k, op.integer("nms_topk", -1)},
               {attr::box_column, 2},
               {attr::score_column, 1},
               {attr::class_column, 0},
               {attr::across_classes, op.flag("force_suppress")},
               {attr::marks, true}});
}

/// Faster R-CNN's anchors around the first cell, whose sides are rounded to whole pixels before they are scaled.
Tensor first_anchors(const Operator& op, double stride) {
  const std::vector<double> scales = op.reals("scales", {4, 8, 16, 32});
  const std::vector<double> ratios = op.reals("ratios", {0.5, 1, 2});
  const Shape shape{int64_t{std::ssize(scales)} * std::ssize(ratios), 4};
  count_steps(checked_byte_size(kFloat32, shape));
  const Tensor anchors = Tensor::allocate(kFloat32, shape);
  size_t next = 0;
  for (const double ratio : ratios) {
    const double width = std::floor(std::sqrt(std::floor(stride * stride / ratio)) + 0.5);
    const double height = std::floor(width * ratio + 0.5);
    for (const double scale : scales) {
      for (const double sign : {-1, 1}) {
        for (const double side : {width, height})
          anchors.set_real(next++, (stride - 1 + sign * (side * scale - 1)) / 2);
      }
    }
  }
  return anchors;
}

Term map_proposal(Operator& op, OpRef) {
  if (op.flag("iou_loss")) fail(ErrorCode::kUnsupported, "Lanewise lacks its iou_loss");
  const int64_t stride = op.integer("feature_stride", 16);
  const Term inputs[] = {op.input(0), op.input(1), op.input(2),
                         op.builder.constant(first_anchors(op, static_cast<double>(stride)))};
  const std::vector<Term> outputs = emit_outputs(ops::ProposeRegions, inputs, 2,
                                                 {{attr::stride, stride},
                                                  {attr::top_k, op.integer("rpn_pre_nms_top_n", 6000)},
                                                  {attr::regions, op.integer("rpn_post_nms_top_n", 300)},
                                                  {attr::iou_threshold, op.real("threshold", 0.7)},
                                                  {attr::min_size, op.real("rpn_min_size", 16)}});
  if (op.flag("output_score")) op.later_outputs = {outputs[1]};
  return outputs[0];
}

Attributes pooled_size(const Operator& op) {
  const Shape size = op.ints("pooled_size");
  if (size.rank() != 2) fail(ErrorCode::kModelInvalid, "its pooled_size must have two numbers");
  return {
      {attr::output_height, size[0]}, {attr::output_width, size[1]}, {attr::spatial_scale, op.real("spatial_scale")}};
}

Term map_roi_pooling(Operator& op, OpRef) { return emit(ops::RoiMaxPool, op.inputs, pooled_size(op)); }

Term map_roi_align(Operator& op, OpRef) {
  if (op.flag("position_sensitive")) fail(ErrorCode::kUnsupported, "Lanewise lacks its position_sensitive");
  Attributes attributes = pooled_size(op);
  attributes.set({attr::sampling_ratio, std::max<int64_t>(op.integer("sample_ratio", -1), 0)});
  attributes.set({attr::roi_mapping, op.flag("aligned") ? RoiMapping::kHalfPixel : RoiMapping::kOutputHalfPixel});
  // A region of no image gives zeros. Feature pyramids rely on that: they add up the results of all their levels.
  const Term images = cast(pick(op.input(1), 1, 0), kInt64);
  const Term inputs[] = {op.input(0), slice(op.input(1), 1, 1, 5), with_number(ops::Max, images, 0)};
  const Term exists = cast(with_number(ops::GreaterOrEqual, images, 0), kFloat32);
  return emit(ops::RoiAlign, inputs, attributes) * reshape_to(exists, {0, 1, 1, 1});
}

constexpr Mapping kMappings[] = {
    {"ROIPooling", kKeepsRank, map_roi_pooling},
    {"_contrib_MultiBoxDetection", kOther, map_multibox_detection},
    {"_contrib_MultiBoxPrior", kOther, map_multibox_prior},
    {"_contrib_Proposal _contrib_MultiProposal", kOther, map_proposal},
    {"_contrib_ROIAlign", kKeepsRank, map_roi_align},
    {"_contrib_box_decode", kOther, map_box_decode},
    {"_contrib_box_iou", kOther, map_box_iou},
    {"_contrib_box_nms _contrib_box_non_maximum_suppression", kKeepsShape, map_box_nms},
};

}  // namespace

std::span<const Mapping> detection_mappings() { return kMappings; }

}  // namespace lanewise::mxnet

// The custom operator of TensorFlow's Object Detection API.

#include "formats/tflite/flexbuffer.h"
#include "formats/tflite/mappings.h"
#include "ops/vision/ops.h"

namespace lanewise::tflite {
namespace {

using enum ElementType;

double number_option(const Json& options, const char* name, std::optional<double> fallback = std::nullopt) {
  const Json* found = options.find(name);
  const std::optional<double> number = found ? found->number() : fallback;
  if (!number || !(std::abs(*number) < INT32_MAX))
    fail(ErrorCode::kModelInvalid, "its option ", name, " is missing or no number");
  return *number;
}

/// Boxes come as (y, x, height, width) relative to anchors of that form, and leave as two corners.
Term decode_boxes(const Operator& op, const Json& options) {
  const auto scaled = [&](int64_t first, const char* y_name, const char* x_name) {
    const float scales[] = {static_cast<float>(number_option(options, y_name)),
                            static_cast<float>(number_option(options, x_name))};
    return slice(op.real(0), 2, first, first + 2) / op.builder.constant(Tensor::copy_of(kFloat32, {2}, scales));
  };
  const Term anchors = op.real(2);
  const Term anchor_sizes = slice(anchors, 1, 2, 4);
  const Term centres = scaled(0, "y_scale", "x_scale") * anchor_sizes + slice(anchors, 1, 0, 2);
  const Term halves = emit(ops::Exp, {scaled(2, "h_scale", "w_scale")}) * (anchor_sizes * 0.5);
  const Term corners[] = {centres - halves, centres + halves};
  return concat(corners, 2);
}

void map_detection(const Operator& op, OpRef) {
  constexpr double kDefaultPerClass = 100;
  const Json options = parse_flexbuffer(op.custom_options());
  const auto count = [&](const char* name, std::optional<double> fallback = std::nullopt) {
    return static_cast<int64_t>(number_option(options, name, fallback));
  };
  Attributes attributes{{attr::classes, count("num_classes")},
                        {attr::max_detections, count("max_detections")},
                        {attr::classes_per_box, count("max_classes_per_detection")},
                        {attr::score_threshold, number_option(options, "nms_score_threshold")},
                        {attr::iou_threshold, number_option(options, "nms_iou_threshold")}};
  if (count("use_regular_nms", 0) != 0)
    attributes.set({attr::per_class, count("detections_per_class", kDefaultPerClass)});
  const Term inputs[] = {decode_boxes(op, options), op.real(1)};
  const std::vector<Term> outputs = emit_outputs(ops::SelectDetections, inputs, 4, attributes);
  for (size_t i = 0; i < outputs.size(); ++i) op.set_output(outputs[i], i);
}

constexpr Mapping kMappings[] = {{"TFLite_Detection_PostProcess", map_detection, {}, true}};

}  // namespace

std::span<const Mapping> detection_mappings() { return kMappings; }

}  // namespace lanewise::tflite

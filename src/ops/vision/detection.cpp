// TensorFlow's ways to choose among detected boxes. Their outputs have fixed sizes, and are padded with zeros.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "ops/shape_rules.h"
#include "ops/vision/boxes.h"
#include "ops/vision/ops.h"

namespace lanewise {
namespace {

using enum ElementType;

void clear_outputs(const OpCall& call) {
  for (const Tensor* output : call.outputs) std::memset(output->data, 0, output->bytes());
}

void expect_outputs(const Sketch& sketch) {
  if (std::ssize(sketch.outputs) != sketch.node.op->max_outputs) {
    fail(ErrorCode::kModelInvalid, "it needs ", sketch.node.op->max_outputs, " outputs");
  }
}

void sketch_suppress(const Sketch& sketch) {
  expect_outputs(sketch);
  expect_type(sketch, {0, 1}, kFloat32);
  sketch.output(0).type = sketch.output(2).type = kInt32;
  sketch.output(0).shape = sketch.output(1).shape = Shape{kUnknownDim};
  sketch.output(2).shape = Shape{};
  sketch_by_infer(sketch);
}

void infer_suppress(const OpCall& call) {
  expect_dims(call.input(0).shape, {kUnknownDim, 4}, "the boxes");
  expect_dims(call.input(1).shape, {call.input(0).shape[0]}, "the scores");
  for (size_t i = 3; i < call.inputs.size(); ++i) expect_count(call.optional(i), 1, "a threshold");
  const int64_t limit = int_of(&call.input(2), 0, "the number of boxes");
  if (limit < 0) fail(ErrorCode::kInvalidValue, "it cannot choose ", limit, " boxes");
  call.output(0).shape = call.output(1).shape = {limit};
  call.output(2).shape = {};
}

Box ordered(Box box) {
  for (int axis = 0; axis < 2; ++axis) {
    if (box.low[axis] > box.high[axis]) std::swap(box.low[axis], box.high[axis]);
  }
  return box;
}

/// With a positive `sigma`, a chosen box also lowers the scores of those that it overlaps too little to remove.
void evaluate_suppress(const OpCall& call) {
  const Box* boxes = call.input(0).as<Box>();
  const auto iou_threshold = static_cast<float>(call.input(3).real_at(0));
  const auto score_threshold = static_cast<float>(call.input(4).real_at(0));
  const auto sigma = static_cast<float>(real_of(call.optional(5), 0, "sigma"));
  std::vector<Candidate> left;
  for (int32_t box = 0; box < call.input(1).shape[0]; ++box) left.push_back({call.input(1).as<float>()[box], box});
  clear_outputs(call);
  int32_t& count = *call.output(2).as<int32_t>();
  while (count < call.output(0).shape[0]) {
    std::erase_if(left, [&](const Candidate& candidate) { return !(candidate.score > score_threshold); });
    if (left.empty()) break;
    const Candidate best = *std::ranges::max_element(left, {}, &Candidate::score);
    call.output(0).as<int32_t>()[count] = best.box;
    call.output(1).as<float>()[count++] = best.score;
    for (Candidate& other : left) {
      const float overlap = overlap_of(ordered(boxes[best.box]), ordered(boxes[other.box]));
      if (other.box == best.box || overlap >= iou_threshold) {
        other.score = score_threshold;
      } else if (sigma > 0) {
        other.score *= std::exp(-0.5F / sigma * overlap * overlap);
      }
    }
  }
}

void sketch_select(const Sketch& sketch) {
  expect_outputs(sketch);
  expect_type(sketch, {0, 1}, kFloat32);
  sketch_by_infer(sketch);
}

void infer_select(const OpCall& call) {
  const Attributes& attributes = call.attributes();
  const Shape& scores = call.input(1).shape;
  expect_dims(call.input(0).shape, {1, kUnknownDim, 4}, "the boxes");
  expect_dims(scores, {1, call.input(0).shape[1], kUnknownDim}, "the scores");
  const int64_t classes = positive_attribute(attributes, attr::classes);
  if (scores[2] != kUnknownDim && scores[2] != classes && scores[2] != classes + 1) {
    fail(ErrorCode::kShapeMismatch, "it has ", classes, " classes, but scores for ", scores[2]);
  }
  const int64_t rows =
      positive_attribute(attributes, attr::max_detections) * positive_attribute(attributes, attr::classes_per_box);
  call.output(0).shape = {1, rows, 4};
  call.output(1).shape = call.output(2).shape = {1, rows};
  call.output(3).shape = {1};
}

class DetectionSelector {
 public:
  explicit DetectionSelector(const OpCall& call)
      : call_(call),
        boxes_(call.input(0).as<Box>()),
        box_count_(static_cast<int32_t>(call.input(0).shape[1])),
        classes_(static_cast<int32_t>(call.attributes()[attr::classes])),
        limit_(call.attributes()[attr::max_detections]),
        score_threshold_(static_cast<float>(call.attributes()[attr::score_threshold])) {}

  /// Suppresses within each class, and keeps the best of all.
  size_t by_class(int64_t per_class) const {
    std::vector<Candidate> chosen;
    for (int32_t label = 0; label < classes_; ++label) {
      std::vector<Candidate> candidates;
      for (int32_t box = 0; box < box_count_; ++box) offer(candidates, {scores_of(box)[label], box, label});
      for (const Candidate& kept : suppress(candidates, per_class)) chosen.push_back(kept);
    }
    sort_by_score(chosen);
    const auto count = static_cast<size_t>(std::min<int64_t>(std::ssize(chosen), limit_));
    for (size_t row = 0; row < count; ++row) write(row, chosen[row]);
    return count;
  }

  /// Suppresses once, by each box's best score, and lists each kept box's best classes.
  size_t by_box(size_t classes_per_box) const {
    std::vector<Candidate> candidates;
    for (int32_t box = 0; box < box_count_; ++box) {
      offer(candidates, {*std::max_element(scores_of(box), scores_of(box) + classes_), box});
    }
    size_t count = 0;
    for (const Candidate& kept : suppress(candidates, limit_)) {
      std::vector<Candidate> labels(classes_);
      for (int32_t label = 0; label < classes_; ++label) labels[label] = {scores_of(kept.box)[label], kept.box, label};
      sort_by_score(labels);
      for (size_t i = 0; i < std::min(classes_per_box, labels.size()); ++i)
        write(count * classes_per_box + i, labels[i]);
      ++count;
    }
    return count;
  }

 private:
  /// A background class comes first, and is left out.
  const float* scores_of(int32_t box) const {
    return call_.input(1).as<float>() + (box + 1) * call_.input(1).shape[2] - classes_;
  }

  void offer(std::vector<Candidate>& candidates, const Candidate& candidate) const {
    if (candidate.score >= score_threshold_) candidates.push_back(candidate);
  }

  std::vector<Candidate> suppress(std::vector<Candidate>& candidates, int64_t limit) const {
    sort_by_score(candidates);
    return suppress_overlaps(candidates, boxes_, static_cast<float>(call_.attributes()[attr::iou_threshold]), limit);
  }

  void write(size_t row, const Candidate& detection) const {
    call_.output(0).as<Box>()[row] = boxes_[detection.box];
    call_.output(1).set_int(row, detection.label);
    call_.output(2).set_real(row, detection.score);
  }

  const OpCall& call_;
  const Box* boxes_;
  int32_t box_count_;
  int32_t classes_;
  int64_t limit_;
  float score_threshold_;
};

void evaluate_select(const OpCall& call) {
  const Attributes& attributes = call.attributes();
  clear_outputs(call);
  const DetectionSelector selector(call);
  const size_t count = attributes.has(attr::per_class)
                           ? selector.by_class(attributes[attr::per_class])
                           : selector.by_box(static_cast<size_t>(attributes[attr::classes_per_box]));
  call.output(3).set_int(0, static_cast<int64_t>(count));
}

constexpr OpDef kOps[] = {
    {ops::SuppressBoxes, 5, 6, 3, sketch_suppress, infer_suppress, evaluate_suppress, 1 << 2},
    {ops::SelectDetections, 2, 2, 4, sketch_select, infer_select, evaluate_select},
};

}  // namespace

std::span<const OpDef> detection_ops() { return kOps; }

}  // namespace lanewise

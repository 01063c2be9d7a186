// The steps of MXNet's detection heads that choose among boxes, and pool over them.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/interrupt.h"
#include "ops/shape_rules.h"
#include "ops/vision/boxes.h"
#include "ops/vision/ops.h"

namespace lanewise {
namespace {

using enum ElementType;

constexpr int kCoordinates = 4;

void sketch_floats(const Sketch& sketch) {
  expect_type(sketch, {0, 1, 2, 3}, kFloat32);
  sketch_by_infer(sketch);
}

/// Sorts, and keeps as many as the attribute `top_k` says, if that is positive.
void keep_best(std::vector<Candidate>& candidates, const Attributes& attributes) {
  sort_by_score(candidates);
  const int64_t count = attributes[attr::top_k];
  if (count > 0 && count < std::ssize(candidates)) candidates.resize(static_cast<size_t>(count));
}

void infer_rows(const OpCall& call) {
  const Attributes& attributes = call.attributes();
  const Shape& shape = call.input(0).shape;
  expect_min_rank(shape, 2, "the rows");
  const int64_t box = attributes[attr::box_column];
  const int64_t score = attributes[attr::score_column];
  const int64_t label = attributes[attr::class_column];
  const int64_t last = std::max({std::min<int64_t>(box, INT32_MAX) + kCoordinates - 1, score, label});
  if (std::min(box, score) < 0 || (attributes[attr::marks] && label < 0) ||
      (shape.back() != kUnknownDim && last >= shape.back())) {
    fail(ErrorCode::kShapeMismatch, "rows with dims ", shape, " have no box at column ", box, ", score at ", score,
         " and class at ", label);
  }
  call.output().shape = shape;
}

Box corners_of(const float* numbers, bool centred) {
  if (!centred) return {{numbers[0], numbers[1]}, {numbers[2], numbers[3]}};
  return {{numbers[0] - numbers[2] / 2, numbers[1] - numbers[3] / 2},
          {numbers[0] + numbers[2] / 2, numbers[1] + numbers[3] / 2}};
}

void write_box(const Box& box, bool centred, float* numbers) {
  for (int axis = 0; axis < 2; ++axis) {
    numbers[axis] = centred ? (box.low[axis] + box.high[axis]) / 2 : box.low[axis];
    numbers[2 + axis] = centred ? box.high[axis] - box.low[axis] : box.high[axis];
  }
}

/// One image's rows, from element `first` of the input and the output on.
void suppress_image(const OpCall& call, size_t first, int32_t row_count, size_t width) {
  const Attributes& attributes = call.attributes();
  const auto box_column = static_cast<size_t>(attributes[attr::box_column]);
  const auto score_column = static_cast<size_t>(attributes[attr::score_column]);
  const int64_t class_column = attributes[attr::class_column];
  const int64_t background = attributes[attr::background];
  const auto score_threshold = static_cast<float>(attributes[attr::score_threshold]);
  const bool centred = attributes[attr::centred];
  const bool across_classes = attributes[attr::across_classes];
  const float* in = call.input(0).as<float>() + first;
  float* out = call.output().as<float>() + first;

  std::vector<Box> boxes(row_count);
  std::vector<Candidate> candidates;
  for (int32_t row = 0; row < row_count; ++row) {
    const size_t start = row * width;
    if (!(in[start + score_column] > score_threshold)) continue;
    const int64_t label =
        class_column < 0 ? -1 : call.input(0).int_at(first + start + static_cast<size_t>(class_column));
    if (background >= 0 && label == background) continue;
    boxes[row] = corners_of(in + start + box_column, centred);
    candidates.push_back({in[start + score_column], row, across_classes ? 0 : static_cast<int32_t>(label)});
  }
  const auto write = [&](const std::vector<Candidate>& list) {
    for (size_t i = 0; i < list.size(); ++i)
      std::memcpy(out + i * width, in + list[i].box * width, width * sizeof(float));
  };
  std::fill_n(out, row_count * width, -1.0F);
  const bool marks = attributes[attr::marks];
  const size_t valid_count = candidates.size();
  if (marks) write(candidates);
  keep_best(candidates, attributes);
  const std::vector<Candidate> kept =
      suppress_overlaps(candidates, boxes.data(), static_cast<float>(attributes[attr::iou_threshold]), row_count);
  write(marks ? candidates : kept);
  for (size_t i = 0, next = 0; marks && i < valid_count; ++i) {
    if (next < kept.size() && candidates[i].box == kept[next].box) {
      ++next;
    } else {
      out[i * width + static_cast<size_t>(class_column)] = -1;
    }
  }
  for (size_t i = 0; centred != attributes[attr::centred_output] && i < kept.size(); ++i) {
    write_box(boxes[kept[i].box], !centred, out + i * width + box_column);
  }
}

void evaluate_rows(const OpCall& call) {
  const Shape& shape = call.input(0).shape;
  const auto row_count = static_cast<int32_t>(shape[shape.rank() - 2]);
  const auto width = static_cast<size_t>(shape.back());
  for (size_t first = 0; first < call.input(0).count(); first += row_count * width) {
    suppress_image(call, first, row_count, width);
  }
}

void infer_proposals(const OpCall& call) {
  const Shape& scores = call.input(0).shape;
  const Shape& anchors = call.input(3).shape;
  expect_dims(anchors, {kUnknownDim, kCoordinates}, "the anchors");
  expect_dims(scores, {kUnknownDim, dim_product(anchors[0], 2), kUnknownDim, kUnknownDim}, "the scores");
  expect_dims(call.input(1).shape, {scores[0], dim_product(anchors[0], kCoordinates), scores[2], scores[3]},
              "the offsets");
  expect_dims(call.input(2).shape, {scores[0], 3}, "the images' sizes and scales");
  positive_attribute(call.attributes(), attr::stride);
  if (scores[1] == 0 || scores[2] == 0 || scores[3] == 0)
    fail(ErrorCode::kShapeMismatch, "it has no anchors to choose from");
  const int64_t count = dim_product(scores[0], positive_attribute(call.attributes(), attr::regions));
  for (size_t i = 0; i < call.outputs.size(); ++i) call.output(i).shape = {count, i == 0 ? 1 + kCoordinates : 1};
}

/// Moves every anchor at every cell of one image. One that is too small or lies in the padding scores -1.
void decode_proposals(const OpCall& call, size_t image, std::vector<Box>& boxes, std::vector<Candidate>& candidates) {
  const Shape& shape = call.input(0).shape;
  const auto anchor_count = static_cast<size_t>(shape[1] / 2);
  const auto columns = static_cast<size_t>(shape[3]);
  const size_t cells = static_cast<size_t>(shape[2]) * columns;
  const float* scores = call.input(0).as<float>() + (2 * image + 1) * anchor_count * cells;
  const float* offsets = call.input(1).as<float>() + image * anchor_count * kCoordinates * cells;
  const float* info = call.input(2).as<float>() + 3 * image;
  const auto stride = static_cast<float>(call.attributes()[attr::stride]);
  const float min_size = static_cast<float>(call.attributes()[attr::min_size]) * info[2];
  for (size_t index = 0; index < cells * anchor_count; ++index) {
    const size_t cell = index / anchor_count;
    const size_t kind = index % anchor_count;
    const Box& anchor = call.input(3).as<Box>()[kind];
    const size_t row = cell / columns;
    Box& box = boxes.emplace_back();
    bool is_small = false;
    bool is_outside = false;
    for (int axis = 0; axis < 2; ++axis) {
      const auto place = static_cast<float>(axis == 0 ? cell % columns : row);
      const float limit = info[1 - axis];
      const float side = anchor.high[axis] - anchor.low[axis] + 1;
      const float* offset = offsets + (kind * kCoordinates + axis) * cells + cell;
      const float centre = offset[0] * side + (anchor.low[axis] + place * stride + (side - 1) / 2);
      const float reach = (std::exp(offset[2 * cells]) * side - 1) / 2;
      box.low[axis] = std::max(std::min(centre - reach, limit - 1), 0.0F);
      box.high[axis] = std::max(std::min(centre + reach, limit - 1), 0.0F);
      is_small |= box.high[axis] - box.low[axis] + 1 < min_size;
      is_outside |= place >= std::trunc(limit / stride);
    }
    for (int axis = 0; is_small && axis < 2; ++axis) {
      box.low[axis] -= min_size / 2;
      box.high[axis] += min_size / 2;
    }
    candidates.push_back({is_small || is_outside ? -1 : scores[kind * cells + cell], static_cast<int32_t>(index)});
  }
}

/// When too few regions are left, they repeat.
void evaluate_proposals(const OpCall& call) {
  const Attributes& attributes = call.attributes();
  const auto regions = static_cast<size_t>(attributes[attr::regions]);
  for (size_t image = 0; image < static_cast<size_t>(call.input(0).shape[0]); ++image) {
    std::vector<Box> boxes;
    std::vector<Candidate> candidates;
    decode_proposals(call, image, boxes, candidates);
    keep_best(candidates, attributes);
    const std::vector<Candidate> kept = suppress_overlaps(
        candidates, boxes.data(), static_cast<float>(attributes[attr::iou_threshold]), attributes[attr::regions], 1);
    for (size_t i = 0; i < regions; ++i) {
      const Candidate& region = kept[i % kept.size()];
      float* row = call.output(0).as<float>() + (image * regions + i) * (1 + kCoordinates);
      row[0] = static_cast<float>(image);
      write_box(boxes[region.box], false, row + 1);
      if (call.outputs.size() > 1) call.output(1).as<float>()[image * regions + i] = region.score;
    }
  }
}

void infer_roi_pool(const OpCall& call) {
  expect_rank(call.input(0).shape, 4, "the input");
  expect_dims(call.input(1).shape, {kUnknownDim, 1 + kCoordinates}, "the regions");
  call.output().shape = {call.input(1).shape[0], call.input(0).shape[1],
                         positive_attribute(call.attributes(), attr::output_height),
                         positive_attribute(call.attributes(), attr::output_width)};
}

struct Span {
  size_t first;
  size_t last;
};

/// The pixels of each of `count` bins between two coordinates, within an axis of `size`.
std::vector<Span> bins_between(float low, float high, int64_t count, int64_t size) {
  const float start = std::round(low);
  const float step = std::max(std::round(high) - start + 1, 1.0F) / static_cast<float>(count);
  const auto within = [&](float place) { return static_cast<size_t>(std::fmin(std::fmax(double{place}, 0), size)); };
  std::vector<Span> bins;
  for (int64_t bin = 0; bin < count; ++bin) {
    bins.push_back({within(std::floor(static_cast<float>(bin) * step) + start),
                    within(std::ceil(static_cast<float>(bin + 1) * step) + start)});
  }
  return bins;
}

float largest_in(const float* plane, size_t width, const Span& rows, const Span& columns) {
  if (rows.first >= rows.last || columns.first >= columns.last) return 0;
  float largest = plane[rows.first * width + columns.first];
  for (size_t y = rows.first; y < rows.last; ++y) {
    count_steps(columns.last - columns.first);
    for (size_t x = columns.first; x < columns.last; ++x) largest = std::max(largest, plane[y * width + x]);
  }
  return largest;
}

/// A region of no image, which pads a list of them, gives zeros.
void evaluate_roi_pool(const OpCall& call) {
  const Shape& in = call.input(0).shape;
  const Shape& pooled = call.output().shape;
  const auto scale = static_cast<float>(call.attributes()[attr::spatial_scale]);
  float* out = call.output().as<float>();
  for (size_t start = 0; start < call.input(1).count(); start += 1 + kCoordinates) {
    const int64_t image = call.input(1).int_at(start);
    const bool exists = image >= 0 && image < in[0];
    const float* box = call.input(1).as<float>() + start + 1;
    const std::vector<Span> rows = bins_between(box[1] * scale, box[3] * scale, pooled[2], exists ? in[2] : 0);
    const std::vector<Span> columns = bins_between(box[0] * scale, box[2] * scale, pooled[3], in[3]);
    for (int64_t channel = 0; channel < in[1]; ++channel) {
      const float* plane = call.input(0).as<float>() + (exists ? (image * in[1] + channel) * in[2] * in[3] : 0);
      for (const Span& row : rows) {
        for (const Span& column : columns) *out++ = largest_in(plane, static_cast<size_t>(in[3]), row, column);
      }
    }
  }
}

constexpr OpDef kOps[] = {
    {ops::ProposeRegions, 4, 4, 2, sketch_floats, infer_proposals, evaluate_proposals},
    {ops::RoiMaxPool, 2, 2, 1, sketch_floats, infer_roi_pool, evaluate_roi_pool},
    {ops::SuppressRows, 1, 1, 1, sketch_floats, infer_rows, evaluate_rows},
};

}  // namespace

std::span<const OpDef> region_ops() { return kOps; }

}  // namespace lanewise

// Operators that choose elements by their values.

#include "ops/standard/selection.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/interrupt.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"
#include "ops/strided.h"

namespace lanewise {
namespace {

using enum ElementType;

/// Brings the first `count` of `positions` into order. A negative comparison puts its first argument first, and
/// ties go to the lower position.
void rank_positions(std::span<int32_t> positions, size_t count, FunctionRef<int(int32_t, int32_t)> compare) {
  std::partial_sort(positions.data(), positions.data() + count, positions.data() + positions.size(),
                    [&](int32_t a, int32_t b) {
                      count_steps(1);
                      const int order = compare(a, b);
                      return order != 0 ? order < 0 : a < b;
                    });
}

template <class T>
int three_way(T a, T b) {
  return static_cast<int>(a > b) - static_cast<int>(a < b);
}

void sketch_top_k(const Sketch& sketch) {
  expect_real(sketch);
  if (sketch.outputs.size() > 1) sketch.output(1).type = kInt64;
  std::optional<Shape> shape = sketch.input(0).shape;
  if (try_sketch_by_infer(sketch) || !shape) return;
  (*shape)[resolve_axis(sketch.attributes()[attr::line_axis], shape->rank())] = kUnknownDim;
  for (Value* output : sketch.outputs) output->shape = shape;
}

void infer_top_k(const OpCall& call) {
  Shape shape = call.input(0).shape;
  const int axis = axis_of(call, shape, attr::line_axis);
  const int64_t k = int_of(&call.input(1), 0, "k");
  if (k < 0 || (shape[axis] != kUnknownDim && k > shape[axis])) {
    fail(ErrorCode::kInvalidValue, "k is ", k, ", but axis ", axis, " of dims ", shape, " has ", shape[axis],
         " elements");
  }
  shape[axis] = k;
  for (Tensor* output : call.outputs) output->shape = shape;
}

void evaluate_top_k(const OpCall& call) {
  const Tensor& input = call.input(0);
  const int axis = axis_of(call, input.shape, attr::line_axis);
  const Lines from(input.shape, axis);
  const Lines to(call.output().shape, axis);
  const int direction = call.attributes()[attr::largest] != 0 ? -1 : 1;
  const Scratch<int64_t> keys(from.length);
  const Scratch<int32_t> order(from.length);
  for (size_t line = 0; line < from.count(); ++line) {
    read_sort_keys(input, from[line], keys.data());
    std::iota(order.data(), order.data() + from.length, 0);
    rank_positions({order.data(), from.length}, to.length,
                   [&](int32_t a, int32_t b) { return direction * three_way(keys[a], keys[b]); });
    for (size_t i = 0; i < to.length; ++i) {
      const size_t target = to[line].first + i * to.inner;
      copy_elements(input, from[line].first + order[i] * from.inner, call.output(), target, 1);
      if (call.outputs.size() > 1) call.output(1).as<int64_t>()[target] = order[i];
    }
  }
}

void sketch_non_zero(const Sketch& sketch) {
  expect_real(sketch);
  sketch.output().type = kInt64;
  sketch.output().shape = Shape{sketch.input(0).rank(), kUnknownDim};
}

void evaluate_non_zero(const OpCall& call) {
  const Tensor flags = converted(call.input(0), kBool);
  const std::span<const uint8_t> set(flags.as<uint8_t>(), flags.count());
  const size_t found = set.size() - std::count(set.begin(), set.end(), 0);
  call.output() = Tensor::allocate(kInt64, {flags.rank(), static_cast<int64_t>(found)});
  auto* column = call.output().as<int64_t>();
  Shape index = Shape::filled(flags.rank(), 0);
  for (const uint8_t flag : set) {
    if (flag != 0 && flags.rank() > 0) {
      for (int axis = 0; axis < flags.rank(); ++axis) column[axis * found] = index[axis];
      ++column;
    }
    next_index(index, flags.shape);
  }
}

void sketch_unique(const Sketch& sketch) {
  expect_real(sketch);
  for (size_t i = 0; i < sketch.outputs.size(); ++i) {
    if (i > 0) sketch.output(i).type = kInt64;
    sketch.output(i).shape = Shape{kUnknownDim};
  }
  if (!sketch.attributes().has(attr::axis)) return;
  std::optional<Shape>& shape = sketch.output().shape = sketch.input(0).shape;
  if (shape) (*shape)[resolve_axis(sketch.attributes()[attr::axis], shape->rank())] = kUnknownDim;
}

using Box = Suppression::Box;

float area(const Box& box) { return (box.high[0] - box.low[0]) * (box.high[1] - box.low[1]); }

/// Whether the intersection is more than `share` of the union.
bool overlap(const Box& a, const Box& b, float share) {
  float shared = 1;
  for (int axis = 0; axis < 2; ++axis) {
    shared *= std::max(std::min(a.high[axis], b.high[axis]) - std::max(a.low[axis], b.low[axis]), 0.0F);
  }
  return shared > 0 && shared / (area(a) + area(b) - shared) > share;
}

void sketch_suppression(const Sketch& sketch) {
  expect_type(sketch, {0, 1}, kFloat32);
  sketch.output().type = kInt64;
  sketch.output().shape = Shape{kUnknownDim, 3};
}

void evaluate_suppression(const OpCall& call) {
  const Suppression rule(call);
  const Tensor& scores = call.input(1);
  const size_t count = rule.count;
  const size_t most = rule.most;
  const Scratch<int32_t> candidates(count);
  const Scratch<Box> kept(most);
  std::vector<int64_t> selected;
  for (int64_t row = 0; most > 0 && row < scores.shape.count(0, 2); ++row) {
    const int64_t image = row / scores.shape[1];
    const float* score = scores.as<float>() + row * count;
    count_steps(count);
    size_t candidate_count = 0;
    for (size_t i = 0; i < count; ++i) {
      const bool passes = rule.threshold ? score[i] > *rule.threshold : !std::isnan(score[i]);
      if (passes) candidates[candidate_count++] = static_cast<int32_t>(i);
    }
    rank_positions({candidates.data(), candidate_count}, candidate_count,
                   [&](int32_t a, int32_t b) { return three_way(score[b], score[a]); });
    for (size_t i = 0, kept_count = 0; i < candidate_count && kept_count < most; ++i) {
      count_steps(kept_count);
      const Box box = rule.box(image, candidates[i]);
      const auto suppresses = [&](const Box& better) { return overlap(better, box, rule.share); };
      if (std::any_of(kept.data(), kept.data() + kept_count, suppresses)) continue;
      kept[kept_count++] = box;
      for (const int64_t entry : {image, row % scores.shape[1], int64_t{candidates[i]}}) selected.push_back(entry);
    }
  }
  call.output() = Tensor::copy_of(kInt64, {std::ssize(selected) / 3, 3}, selected.data());
}

constexpr OpDef kOps[] = {
    {.type = ops::TopK,
     .min_inputs = 2,
     .max_inputs = 2,
     .max_outputs = 2,
     .sketch = sketch_top_k,
     .infer = infer_top_k,
     .evaluate = evaluate_top_k,
     .value_inputs = 0b10},
    {.type = ops::NonZero, .sketch = sketch_non_zero, .evaluate = evaluate_non_zero},
    {.type = ops::Unique,
     .max_outputs = 4,
     .sketch = sketch_unique,
     .evaluate = [](const OpCall& call) { find_unique(call, nullptr); }},
    {.type = ops::NonMaxSuppression,
     .min_inputs = 2,
     .max_inputs = 5,
     .sketch = sketch_suppression,
     .evaluate = evaluate_suppression},
};

}  // namespace

void find_unique(const OpCall& call, KeySort sort) {
  Tensor input = call.input(0);
  if (!call.attributes().has(attr::axis)) input.shape = {input.shape.count()};
  const int axis = axis_of(call, input.shape, attr::axis);
  const Lines lines(input.shape, axis);
  const Scratch<int64_t> keys(input.count());
  read_sort_keys(input, run_of(0, input.count()), keys.data());
  const auto compare_slices = [&](int32_t a, int32_t b) {
    for (size_t line = 0; line < lines.count(); ++line) {
      const int64_t* first = &keys[lines[line].first];
      if (const int order = three_way(first[a * lines.inner], first[b * lines.inner])) return order;
    }
    return 0;
  };
  const Scratch<int32_t> order(lines.length);
  std::iota(order.data(), order.data() + lines.length, 0);
  if (sort && lines.count() == 1) {
    sort({order.data(), lines.length}, keys.data());
  } else {
    rank_positions({order.data(), lines.length}, lines.length, compare_slices);
  }

  // Equal slices form a group, which its first occurrence leads.
  const Scratch<int32_t> leader_of(lines.length);
  const Scratch<int32_t> leader_list(lines.length);
  size_t groups = 0;
  for (size_t i = 0; i < lines.length; ++i) {
    if (i == 0 || compare_slices(order[i - 1], order[i]) != 0) leader_list[groups++] = order[i];
    leader_of[order[i]] = leader_list[groups - 1];
  }
  const std::span<int32_t> leaders(leader_list.data(), groups);
  const bool is_sorted = call.attributes()[attr::sorted];
  for (int32_t i = 0, group = 0; !is_sorted && static_cast<size_t>(group) < groups; ++i) {
    if (leader_of[i] == i) leaders[group++] = i;
  }

  Shape shape = input.shape;
  shape[axis] = std::ssize(leaders);
  const Tensor results[] = {Tensor::allocate(input.type, shape), Tensor::allocate(kInt64, {shape[axis]}),
                            Tensor::allocate(kInt64, {input.shape[axis]}), Tensor::zeros(kInt64, {shape[axis]})};
  take_slices(input, axis, leaders, results[0]);
  const Scratch<int32_t> group_led_by(lines.length);
  for (size_t group = 0; group < groups; ++group) {
    results[1].as<int64_t>()[group] = leaders[group];
    group_led_by[leaders[group]] = static_cast<int32_t>(group);
  }
  for (size_t i = 0; i < lines.length; ++i) {
    const int32_t group = group_led_by[leader_of[i]];
    results[2].as<int64_t>()[i] = group;
    ++results[3].as<int64_t>()[group];
  }
  for (size_t i = 0; i < call.outputs.size(); ++i) call.output(i) = results[i];
}

Suppression::Suppression(const OpCall& call)
    : boxes(call.input(0).as<float>()), centred(call.attributes()[attr::center_point_box]) {
  const Shape& scores = call.input(1).shape;
  expect_rank(scores, 3, "the score tensor");
  expect_dims(call.input(0).shape, {scores[0], scores[2], 4}, "the box tensor");
  count = static_cast<size_t>(scores[2]);
  most = static_cast<size_t>(std::clamp<int64_t>(int_of(call.optional(2), 0, "the limit"), 0, scores[2]));
  share = static_cast<float>(real_of(call.optional(3), 0, "the overlap threshold"));
  if (call.optional(4)) threshold = real_of(call.optional(4), 0, "the score threshold");
}

Box Suppression::box(int64_t image, int32_t position) const {
  const float* numbers = boxes + (image * count + position) * 4;
  Box box{};
  for (int axis = 0; axis < 2; ++axis) {
    const float first = numbers[axis];
    const float second = numbers[axis + 2];
    box.low[axis] = centred ? first - second / 2 : std::min(first, second);
    box.high[axis] = centred ? first + second / 2 : std::max(first, second);
  }
  return box;
}

std::span<const OpDef> selection_ops() { return kOps; }

}  // namespace lanewise

// The operators whose outputs' sizes depend on the data.

#include "ops/standard/selection.h"

#include <cmath>

#include "backends/simd/indexing/planners.h"
#include "base/checked.h"
#include "base/interrupt.h"
#include "kernels/f32/boxes.h"
#include "kernels/positions.h"
#include "kernels/ranking.h"
#include "ops/elements.h"

namespace lanewise {
namespace {

void find_non_zero(const RunContext& context) {
  const Tensor flags = converted(context.call.input(0), ElementType::kBool);
  const size_t found = kernels::find_flags(flags.as<uint8_t>(), flags.count(), nullptr);
  const Tensor& output = context.call.output() =
      Tensor::allocate(ElementType::kInt64, {flags.rank(), static_cast<int64_t>(found)});
  const Scratch<int32_t> positions(found);
  kernels::find_flags(flags.as<uint8_t>(), flags.count(), positions.data());
  for (int axis = flags.rank() - 1; axis >= 0; --axis) {
    count_steps(found);
    const auto size = static_cast<int32_t>(flags.shape[axis]);
    int64_t* row = output.as<int64_t>() + axis * found;
    for (size_t i = 0; i < found; ++i) {
      row[i] = positions[i] % size;
      positions[i] /= size;
    }
  }
}

/// By the low halves of the keys, and then by the high ones.
void sort_by_halves(std::span<int32_t> positions, const int64_t* keys) {
  const size_t count = positions.size();
  const Scratch<kernels::Ranked> ranked(2 * uint64_t{count});
  for (const bool is_high : {false, true}) {
    for (size_t i = 0; i < count; ++i) {
      const int64_t key = keys[positions[i]];
      ranked[i] = {is_high ? static_cast<int32_t>(key >> 32) : static_cast<int32_t>(key) ^ INT32_MIN, positions[i]};
    }
    kernels::sort_ranked(ranked.data(), count, ranked.data() + count);
    for (size_t i = 0; i < count; ++i) positions[i] = ranked[i].position;
  }
}

/// The least float that is greater than `threshold`, or NaN if there is none.
float least_above(double threshold) {
  if (threshold == HUGE_VAL) return NAN;
  const auto nearest = static_cast<float>(threshold);
  return nearest > threshold ? nearest : std::nextafter(nearest, INFINITY);
}

void suppress(const RunContext& context) {
  const OpCall& call = context.call;
  const Suppression rule(call);
  const Tensor& scores = call.input(1);
  const float least = rule.threshold ? least_above(*rule.threshold) : -INFINITY;
  const Scratch<float> passed(rule.count);
  const Scratch<int32_t> positions(rule.count);
  const Scratch<kernels::Ranked> ranked(2 * uint64_t{rule.count});
  const Scratch<kernels::BoxGroup> kept(rule.most / 4 + 1);
  std::vector<int64_t> selected;
  for (int64_t row = 0; rule.most > 0 && row < scores.shape.count(0, 2); ++row) {
    const int64_t image = row / scores.shape[1];
    count_steps(rule.count / 4);
    const size_t count = kernels::filter_scores(scores.as<float>() + row * rule.count, rule.count, least, passed.data(),
                                                positions.data());
    if (count > 0) kernels::rank_first({}, passed.data(), count, count, ranked.data());
    for (size_t i = 0, kept_count = 0; i < count && kept_count < rule.most; ++i) {
      count_steps(kept_count / 4);
      const int32_t position = positions[ranked[i].position];
      const Suppression::Box box = rule.box(image, position);
      if (kernels::overlaps_any(kept.data(), ceil_div<size_t>(kept_count, 4), box.low, box.high, rule.share)) continue;
      kernels::BoxGroup& group = kept[kept_count / 4];
      if (kept_count % 4 == 0) group = {};
      for (int axis = 0; axis < 2; ++axis) {
        group.low[axis][kept_count % 4] = box.low[axis];
        group.high[axis][kept_count % 4] = box.high[axis];
      }
      ++kept_count;
      for (const int64_t entry : {image, row % scores.shape[1], int64_t{position}}) selected.push_back(entry);
    }
  }
  call.output() = Tensor::copy_of(ElementType::kInt64, {std::ssize(selected) / 3, 3}, selected.data());
}

}  // namespace

Task plan_non_zero(const OpCall& /*call*/, int /*threads*/) { return {"non_zero", find_non_zero}; }

Task plan_unique(const OpCall& /*call*/, int /*threads*/) {
  return {"unique", [](const RunContext& context) { find_unique(context.call, sort_by_halves); }};
}

Task plan_suppression(const OpCall& /*call*/, int /*threads*/) { return {"suppress_boxes", suppress}; }

}  // namespace lanewise

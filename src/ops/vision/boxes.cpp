#include "ops/vision/boxes.h"

#include <algorithm>
#include <cmath>

#include "base/interrupt.h"

namespace lanewise {

float overlap_of(const Box& a, const Box& b, float margin) {
  count_steps(1);
  float shared = 1;
  float area_a = 1;
  float area_b = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const float extent = std::min(a.high[axis], b.high[axis]) - std::max(a.low[axis], b.low[axis]) + margin;
    if (!(extent > 0)) return 0;
    shared *= extent;
    area_a *= a.high[axis] - a.low[axis] + margin;
    area_b *= b.high[axis] - b.low[axis] + margin;
  }
  return shared / (area_a + area_b - shared);
}

void sort_by_score(std::vector<Candidate>& candidates) {
  std::ranges::stable_sort(candidates, [](const Candidate& a, const Candidate& b) {
    count_steps(1);
    return a.score > b.score || (std::isnan(b.score) && !std::isnan(a.score));
  });
}

std::vector<Candidate> suppress_overlaps(const std::vector<Candidate>& ranked, const Box* boxes, float threshold,
                                         int64_t limit, float margin) {
  std::vector<Candidate> kept;
  for (const Candidate& candidate : ranked) {
    if (std::ssize(kept) >= limit) break;
    count_steps(std::ssize(kept));
    const bool is_covered = std::ranges::any_of(kept, [&](const Candidate& better) {
      return better.label == candidate.label && overlap_of(boxes[better.box], boxes[candidate.box], margin) > threshold;
    });
    if (!is_covered) kept.push_back(candidate);
  }
  return kept;
}

}  // namespace lanewise

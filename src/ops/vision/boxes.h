#pragma once

#include <cstdint>
#include <vector>

namespace lanewise {

/// Two opposite corners, the lower first. Which coordinate is x makes no difference.
struct Box {
  float low[2];
  float high[2];
};

/// Intersection over union; 0 if either is empty. `margin` is 1 where coordinates number whole pixels.
float overlap_of(const Box& a, const Box& b, float margin = 0);

struct Candidate {
  float score = 0;
  int32_t box = 0;
  /// Only candidates with one label suppress each other.
  int32_t label = 0;
};

/// Best first, with ties in the order given and NaN last.
void sort_by_score(std::vector<Candidate>& candidates);

/// Goes through `ranked`, and keeps up to `limit` candidates that overlap no kept one by more than `threshold`.
std::vector<Candidate> suppress_overlaps(const std::vector<Candidate>& ranked, const Box* boxes, float threshold,
                                         int64_t limit, float margin = 0);

}  // namespace lanewise

#pragma once

#include <cstddef>
#include <cstdint>

namespace lanewise::kernels {

/// Four boxes, a lane for each. A lane that holds no box is all zeros.
struct BoxGroup {
  float low[2][4];
  float high[2][4];
};

/// Whether the box with these corners overlaps any in `count` groups by more than `share` of their union.
bool overlaps_any(const BoxGroup* groups, size_t count, const float* low, const float* high, float share);

/// Copies the scores that are at least `least` to `passed`, with their positions, and returns how many there are.
size_t filter_scores(const float* scores, size_t count, float least, float* passed, int32_t* positions);

}  // namespace lanewise::kernels

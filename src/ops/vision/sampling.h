#pragma once

#include "ops/op.h"

namespace lanewise {

/// One axis of a RoiAlign's region, cut into bins that each have `samples` evenly spread points.
struct RegionAxis {
  static constexpr int kMaxSamples = 4096;

  float start = 0;
  float bin_size = 0;
  int samples = 0;

  /// The region's ends along this axis are `ends[0]` and `ends[2]`.
  static RegionAxis of(const Attributes& attributes, const float* ends, int64_t bins);

  float point(int64_t bin, int sample) const {
    return start + static_cast<float>(bin) * bin_size +
           (static_cast<float>(sample) + 0.5F) * bin_size / static_cast<float>(samples);
  }
  /// Any other point counts as 0.
  static bool is_near(float point, int64_t size) { return point >= -1 && point <= static_cast<float>(size); }
};

}  // namespace lanewise

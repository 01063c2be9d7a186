#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/int8/operands.h"
#include "kernels/tester.h"

// Random forms of stored bytes, and the scalar way into them.

namespace lanewise::kernels::tester {

inline uint8_t random_flip(Random& random) { return random.flip() ? int8::kTopBit : 0; }

inline int8::ByteRange random_range(Random& random) {
  const int32_t zero_point = random.between(0, UINT8_MAX);
  return random.flip() ? int8::ByteRange{zero_point} : int8::ByteRange{zero_point, 20, 230};
}

/// Ties go to even.
inline int stored(double real, const int8::ByteRange& range) {
  return static_cast<int>(std::clamp<double>(std::nearbyint(real) + range.zero_point, range.min, range.max));
}

}  // namespace lanewise::kernels::tester

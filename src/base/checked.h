#pragma once

#include <cstdint>

namespace lanewise {

/// Arithmetic on sizes that come from a model: an overflow of 64 bits is a LIMIT_EXCEEDED error.
int64_t checked_add(int64_t a, int64_t b);
int64_t checked_mul(int64_t a, int64_t b);

/// For `a` >= 0 and `b` > 0.
template <class T>
constexpr T ceil_div(T a, T b) {
  return a / b + (a % b != 0);
}

template <class T>
constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

}  // namespace lanewise

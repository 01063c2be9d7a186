#include "base/checked.h"

#include "base/error.h"

namespace lanewise {

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail(ErrorCode::kLimitExceeded, "the size ", a, " + ", b, " overflows");
  return sum;
}

int64_t checked_mul(int64_t a, int64_t b) {
  // The overflow builtin is a 128-bit library call in wasm; nearly all sizes can skip it.
  if ((static_cast<uint64_t>(a | b) >> 31) == 0) return a * b;
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail(ErrorCode::kLimitExceeded, "the size ", a, " x ", b, " overflows");
  return product;
}

}  // namespace lanewise

#pragma once

#include <cstdint>

#include "kernels/elementwise.h"

// The elementwise functions of integers, booleans and doubles, and those that give or take booleans, which are bytes
// of 0 or 1. Each computes the graph operator of its name, and integers wrap around. The linker keeps only those
// that a table names.

namespace lanewise::kernels {

template <class T>
struct Ordered {
  static const ElementwiseFunction kEqual, kLess, kLessOrEqual, kIsNaN;
};

template <class T>
struct Numbers {
  static const ElementwiseFunction kAdd, kSub, kMul, kMin, kMax, kNeg, kAbs, kSign;
};

/// These look only at bits, so one unsigned type serves all of its size.
template <class T>
struct Bits {
  static const ElementwiseFunction kAnd, kOr, kXor, kComplement, kWhere;
};

extern const ElementwiseFunction kNot;

/// Of int64. No divisor may be 0 or -1.
extern const ElementwiseFunction kIntegerDiv, kIntegerFloorDiv, kIntegerMod, kIntegerFmod, kShiftLeft, kShiftRight;

extern const ElementwiseFunction kDoubleDiv, kDoubleSqrt;

extern template struct Ordered<float>;
extern template struct Ordered<double>;
extern template struct Ordered<int32_t>;
extern template struct Ordered<int64_t>;
extern template struct Numbers<double>;
extern template struct Numbers<int32_t>;
extern template struct Numbers<int64_t>;
extern template struct Bits<uint8_t>;
extern template struct Bits<uint32_t>;
extern template struct Bits<uint64_t>;

}  // namespace lanewise::kernels

#pragma once

#include "base/tensor.h"

namespace lanewise {

/// A function of two elements, in the three wide types that between them hold every element type.
struct Arithmetic {
  double (*real)(double, double) = nullptr;
  int64_t (*integer)(int64_t, int64_t) = nullptr;
  /// For uint64. Null where the signed form gives the same bits.
  uint64_t (*natural)(uint64_t, uint64_t) = nullptr;

  int64_t on_integers(ElementType type, int64_t a, int64_t b) const {
    if (type != ElementType::kUint64 || !natural) return integer(a, b);
    return static_cast<int64_t>(natural(static_cast<uint64_t>(a), static_cast<uint64_t>(b)));
  }
};

/// Integers wrap around, and the extremes pass a NaN on.
extern const Arithmetic kAddition;
extern const Arithmetic kMultiplication;
extern const Arithmetic kMinimum;
extern const Arithmetic kMaximum;

/// output = function(a, b), with both broadcast to the output's shape. `a` may be the output itself.
void combine(const Arithmetic& function, const Tensor& a, const Tensor& b, const Tensor& output);

/// target[at] = function(target[at], source[from]).
void combine_one(const Arithmetic& function, const Tensor& target, size_t at, const Tensor& source, size_t from);

}  // namespace lanewise

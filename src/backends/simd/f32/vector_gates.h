#pragma once

#include "kernels/f32/elementwise.h"
#include "ops/standard/recurrent.h"

namespace lanewise {

/// Applies a recurrent layer's usual functions in vectors.
class VectorGates : public RecurrentMath {
 public:
  void activate(const GateFunction& function, float* values, size_t count) const final {
    const bool is_sigmoid = function.kind == Activation::kSigmoid;
    if (!is_sigmoid && function.kind != Activation::kTanh) return RecurrentMath::activate(function, values, count);
    (is_sigmoid ? kernels::kSigmoid : kernels::kTanh).run({.a = values, .out = values, .count = count});
  }
};

}  // namespace lanewise

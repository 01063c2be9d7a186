#pragma once

#include "kernels/copy.h"
#include "kernels/elementwise.h"
#include "kernels/vector.h"

// Turns a function of float vectors into an `ElementwiseFunction`.

namespace lanewise::kernels {

using VectorFunction = F32x4 (*)(F32x4 a, F32x4 b, F32x4 first, F32x4 second);

/// Cheap functions take four vectors at a time to outweigh the loop. Two is what V8 needs to widen the others.
template <VectorFunction Apply, bool Binary, int Vectors>
void map(const ElementwiseRun& run) {
  const F32x4 first(run.first);
  const F32x4 second(run.second);
  const auto* a = static_cast<const float*>(run.a);
  const auto* b = static_cast<const float*>(Binary ? run.b : run.a);
  auto* out = static_cast<float*>(run.out);
  constexpr size_t kStep = size_t{4} * Vectors;
  const size_t rest = run.count % kStep;
  // The same loop takes the last few elements into spare room, so that the function's code is there only once.
  float spare[kStep];
  float* end = nullptr;
  LANEWISE_ROLLED for (size_t steps = run.count / kStep;; steps = 1) {
    LANEWISE_ROLLED for (; steps > 0; --steps, a += kStep, b += kStep, out += kStep) {
      pin(a);
      if constexpr (Binary) pin(b);
      pin(out);
      F32x4 results[Vectors];
      LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) {
        results[v] = Apply(load(a + 4 * v), load((Binary ? b : a) + 4 * v), first, second);
      }
      LANEWISE_UNROLLED for (int v = 0; v < Vectors; ++v) store(out + 4 * v, results[v]);
    }
    if (rest == 0) return;
    if (end) return copy_bytes(spare, end, rest * sizeof(float));
    end = out;
    out = spare;
    pin(end);
  }
}

template <F32x4 (*Apply)(F32x4)>
LANEWISE_INLINE F32x4 of_one(F32x4 a, F32x4 /*b*/, F32x4 /*first*/, F32x4 /*second*/) {
  return Apply(a);
}

template <F32x4 (*Apply)(F32x4, F32x4)>
LANEWISE_INLINE F32x4 of_two(F32x4 a, F32x4 b, F32x4 /*first*/, F32x4 /*second*/) {
  return Apply(a, b);
}

/// A long function outweighs the loop alone.
constexpr int vectors_for(int cost) { return cost < 10 ? 4 : cost < 30 ? 2 : 1; }

template <F32x4 (*Apply)(F32x4), int Cost>
constexpr ElementwiseFunction unary() {
  return {map<of_one<Apply>, false, vectors_for(Cost)>, Cost};
}

template <F32x4 (*Apply)(F32x4, F32x4), int Cost = 4>
constexpr ElementwiseFunction binary() {
  return {map<of_two<Apply>, true, vectors_for(Cost)>, Cost};
}

using LaneMask = F32x4::batch_bool_type;
using ScalarFunction = float (*)(float, float);

[[gnu::noinline]] inline F32x4 with_scalar_lanes(LaneMask is_usual, F32x4 usual, ScalarFunction exact, F32x4 a,
                                                 F32x4 b) {
  float lanes[3][4];
  store(lanes[0], usual);
  store(lanes[1], a);
  store(lanes[2], b);
  LANEWISE_ROLLED for (size_t i = 0; i < 4; ++i) {
    if ((is_usual.mask() >> i & 1) == 0) lanes[0][i] = exact(lanes[1][i], lanes[2][i]);
  }
  return load(lanes[0]);
}

/// `usual`, except in the rare lanes where it does not hold, which get `exact(a, b)`. No lane depends on another.
LANEWISE_INLINE F32x4 unless_unusual(LaneMask is_usual, F32x4 usual, ScalarFunction exact, F32x4 a, F32x4 b) {
  if (xsimd::all(is_usual)) [[likely]] {
    return usual;
  }
  return with_scalar_lanes(is_usual, usual, exact, a, b);
}

}  // namespace lanewise::kernels

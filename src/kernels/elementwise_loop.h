#pragma once

#include "kernels/elementwise.h"
#include "kernels/vector.h"

// Turns a function of single elements into an `ElementwiseFunction`.

// Under the sanitizers nothing vectorises.
#pragma clang diagnostic ignored "-Wpass-failed"

namespace lanewise::kernels {

/// For what has no vector instruction. `Apply` takes two elements, which are the same one for a function of one.
template <class In, auto Apply, bool Binary>
void map_singly(const ElementwiseRun& run) {
  const auto* a = static_cast<const In*>(run.a);
  const auto* b = static_cast<const In*>(Binary ? run.b : run.a);
  auto* out = static_cast<decltype(Apply(*a, *b))*>(run.out);
  LANEWISE_ROLLED for (size_t i = 0, count = run.count; i < count; ++i) out[i] = Apply(a[i], b[i]);
}

/// The same for an `Apply` that the compiler can vectorise, `Width` elements at a time.
template <class In, auto Apply, bool Binary, int Width = 32 / sizeof(In)>
void map_in_vectors(const ElementwiseRun& run) {
  const auto* a = static_cast<const In*>(run.a);
  const auto* b = static_cast<const In*>(Binary ? run.b : run.a);
  auto* out = static_cast<decltype(Apply(*a, *b))*>(run.out);
  const size_t count = run.count;
#pragma clang loop vectorize(assume_safety) vectorize_width(Width) interleave_count(1) unroll(disable)
  for (size_t i = 0; i < count; ++i) out[i] = Apply(a[i], b[i]);
}

}  // namespace lanewise::kernels

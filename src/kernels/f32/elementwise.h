#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace lanewise::kernels {

/// out[i] = f(a[i], b[i]) for i < count. `out` may be `a` or `b` itself.
struct ElementwiseRun {
  const float* a = nullptr;
  /// Unused by a function of one operand.
  const float* b = nullptr;
  float* out = nullptr;
  size_t count = 0;
  /// A Clip's bounds, or another activation's alpha and beta.
  float first = 0;
  float second = 0;
};

struct ElementwiseFunction {
  /// The graph operator that it computes.
  std::string_view name;
  void (*run)(const ElementwiseRun&);
  /// Roughly the instructions for one vector.
  int cost;
};

std::span<const ElementwiseFunction> elementwise_functions();

/// The one of them that is called "Clip".
void clip(const ElementwiseRun& run);

}  // namespace lanewise::kernels

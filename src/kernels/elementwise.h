#pragma once

#include <cstddef>

namespace lanewise::kernels {

/// out[i] = f(a[i], b[i], c[i]) for i < count. `out` may be an operand whose elements are as large as its own.
/// The operands may be read 64 bytes past their end.
struct ElementwiseRun {
  const void* a = nullptr;
  /// Unused by a function of one operand.
  const void* b = nullptr;
  void* out = nullptr;
  size_t count = 0;
  /// A Clip's bounds, or another activation's alpha and beta.
  float first = 0;
  float second = 0;
  /// Only a selection has a third operand.
  const void* c = nullptr;
};

struct ElementwiseFunction {
  void (*run)(const ElementwiseRun&);
  /// Roughly the instructions for four elements.
  int cost;
};

}  // namespace lanewise::kernels

#pragma once

#include <vector>

#include "ops/quantized/parameters.h"

// The numbers behind the integer operators that combine neighbours, shared by the reference and the tuned kernels.

namespace lanewise {

/// QuantizedAveragePool.
struct AverageParameters {
  Affine input;
  QuantizedOutput output;

  static AverageParameters of(const Attributes& attributes);
  /// `sum` adds `count` stored values. Padding that counts adds the input's zero point.
  int32_t apply(int64_t sum, int64_t count) const;
};

/// QuantizedMean and QuantizedSum, over `count` values.
struct ReductionParameters {
  /// `count` times the input's zero point.
  int64_t offset = 0;
  float scale = 1;
  Multiplier multiplier;
  QuantizedOutput output;

  static ReductionParameters of(const Attributes& attributes, int64_t count, bool mean);
  /// `sum` adds stored values.
  int32_t apply(int64_t sum) const;
};

/// Where one output row or column of QuantizedResize lies between two of the input. A uint8 tensor is interpolated in
/// float32, by `fraction`; any other in fixed point, by `weight` / 1024.
struct BilinearTap {
  int32_t lower = 0;
  int32_t upper = 0;
  int32_t weight = 0;
  float fraction = 0;
};

/// For axis 1 or 2 of a QuantizedResize call whose output shape is inferred.
std::vector<BilinearTap> bilinear_taps(const OpCall& call, int axis);

}  // namespace lanewise

#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/element_type.h"
#include "base/shape.h"

namespace lanewise {

/// real = scale * (stored - zero_point). There is one pair for the tensor, or one for each index along `axis`.
struct Quantization {
  std::vector<float> scales;
  /// As many as `scales`.
  std::vector<int32_t> zero_points;
  int axis = 0;

  bool is_per_axis() const { return scales.size() > 1; }
  bool operator==(const Quantization&) const = default;
};

using QuantizationPtr = std::shared_ptr<const Quantization>;

/// The one scale and zero point of a tensor.
QuantizationPtr per_tensor(float scale, int32_t zero_point);

/// The quantization that a model file gives for the tensor `name`, checked against it; a fault is a MODEL_INVALID
/// error. `shape` is null when even the rank is unknown. There may be no zero point, or one for all scales.
/// The result's axis is not negative if the rank is known.
QuantizationPtr checked_quantization(std::string_view name, ElementType type, const Shape* shape,
                                     std::vector<float> scales, std::span<const int64_t> zero_points, int64_t axis);

}  // namespace lanewise

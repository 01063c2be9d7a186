#pragma once

#include <cstdint>
#include <memory>
#include <vector>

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

}  // namespace lanewise

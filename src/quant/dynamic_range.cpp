#include "quant/dynamic_range.h"

#include <cmath>

namespace lanewise {
namespace {

constexpr StoredRange kUnsignedRange{0, UINT8_MAX};
constexpr StoredRange kSignedRange{INT8_MIN, INT8_MAX};
constexpr StoredRange kSymmetricRange{-INT8_MAX, INT8_MAX};

DynamicRange asymmetric(double min, double max) {
  const double scale = (max - min) / UINT8_MAX;
  // The zero point is measured from whichever end lies nearer to zero.
  const bool from_min = -INT8_MIN - min / scale < INT8_MAX + max / scale;
  const double zero_point = std::round(from_min ? INT8_MIN - min / scale : INT8_MAX - max / scale);
  const auto narrow_scale = static_cast<float>(scale);
  return {DynamicRule::kAsymmetric, narrow_scale, 1 / narrow_scale,
          kSignedRange.clamp(round_to_integer(static_cast<float>(zero_point), Rounding::kFixedPoint))};
}

}  // namespace

DynamicRange DynamicRange::of(DynamicRule rule, float min, float max) {
  if (min == max) return {rule};
  // No scale fits an infinity. ONNX defines the result all the same.
  if (rule != DynamicRule::kUnsigned && (std::isinf(min) || std::isinf(max))) return {rule, NAN, NAN};
  if (rule == DynamicRule::kAsymmetric) return asymmetric(min, max);
  if (rule == DynamicRule::kSymmetric) {
    const float magnitude = std::max(-min, max);
    return {rule, magnitude / INT8_MAX, INT8_MAX / magnitude, 0};
  }
  const float scale = (max - min) / UINT8_MAX;
  return {rule, scale, 1 / scale, kUnsignedRange.clamp(round_to_integer(-min / scale, Rounding::kNearestEven))};
}

DynamicRange DynamicRange::of(DynamicRule rule, std::span<const float> reals) {
  float min = 0;
  float max = 0;
  for (const float real : reals) {
    // A NaN takes both places and keeps them, and so reaches the scale.
    if (real < min || std::isnan(real)) min = real;
    if (real > max || std::isnan(real)) max = real;
  }
  return of(rule, min, max);
}

int32_t DynamicRange::quantize(float real) const {
  if (rule == DynamicRule::kUnsigned) {
    return kUnsignedRange.clamp(round_to_integer(real / scale, Rounding::kNearestEven) + zero_point);
  }
  const float scaled = real * inverse_scale;
  const int32_t stored = round_to_integer(static_cast<float>(zero_point) + scaled, Rounding::kFixedPoint);
  return (rule == DynamicRule::kSymmetric ? kSymmetricRange : kSignedRange).clamp(stored);
}

}  // namespace lanewise

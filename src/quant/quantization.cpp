#include "quant/quantization.h"

#include <cmath>

#include "base/error.h"
#include "quant/requantize.h"

namespace lanewise {
namespace {

int checked_axis(const Shape* shape, size_t scale_count, int64_t axis) {
  const int rank = shape ? shape->rank() : limits::kMaxRank;
  // Converters leave the weights' axis on a bias.
  if (rank == 1 && axis > 0 && axis < limits::kMaxRank) axis = 0;
  if (axis < -rank || axis >= rank) {
    fail(ErrorCode::kModelInvalid, "its quantized axis is ", axis, ", but its rank is ", rank);
  }
  if (!shape) return static_cast<int>(axis);
  const int resolved = resolve_axis(axis, rank);
  const int64_t length = (*shape)[resolved];
  if (length != kUnknownDim && length != static_cast<int64_t>(scale_count)) {
    fail(ErrorCode::kModelInvalid, "it has ", scale_count, " scales, but axis ", axis, " of its dims ", *shape,
         " needs ", length);
  }
  return resolved;
}

Quantization checked(ElementType type, const Shape* shape, std::vector<float> scales,
                     std::span<const int64_t> zero_points, int64_t axis) {
  if (scales.empty()) fail(ErrorCode::kModelInvalid, "it has no scale");
  if (zero_points.size() > 1 && zero_points.size() != scales.size()) {
    fail(ErrorCode::kModelInvalid, "it has ", scales.size(), " scales, but ", zero_points.size(), " zero points");
  }
  const StoredRange range = StoredRange::of(type == ElementType::kInt64 ? ElementType::kInt32 : type);
  Quantization quantization{.scales = std::move(scales)};
  for (size_t i = 0; i < quantization.scales.size(); ++i) {
    const float scale = quantization.scales[i];
    if (!std::isfinite(scale) || scale < 0) {
      fail(ErrorCode::kModelInvalid, "its scale ", i, " is ", scale, ", but must be finite and not negative");
    }
    const int64_t zero_point = zero_points.empty() ? 0 : zero_points[zero_points.size() > 1 ? i : 0];
    if (zero_point < range.min || zero_point > range.max) {
      fail(ErrorCode::kModelInvalid, "its zero point ", i, " is ", zero_point, ", outside the range of ", type, ", ",
           range.min, " to ", range.max);
    }
    quantization.zero_points.push_back(static_cast<int32_t>(zero_point));
  }
  if (quantization.is_per_axis()) quantization.axis = checked_axis(shape, quantization.scales.size(), axis);
  return quantization;
}

}  // namespace

QuantizationPtr per_tensor(float scale, int32_t zero_point) {
  return std::make_shared<Quantization>(Quantization{{scale}, {zero_point}});
}

QuantizationPtr checked_quantization(std::string_view name, ElementType type, const Shape* shape,
                                     std::vector<float> scales, std::span<const int64_t> zero_points, int64_t axis) {
  try {
    return std::make_shared<Quantization>(checked(type, shape, std::move(scales), zero_points, axis));
  } catch (Error& error) {
    error.add_context(text("quantized tensor ", Quoted{name}));
    throw;
  }
}

}  // namespace lanewise

#include "backends/simd/f32/winograd_choice.h"

#include <algorithm>
#include <cmath>

#include "backends/simd/window_axes.h"

namespace lanewise {
namespace {

// Costs are in the time of one multiply-add in a matrix product, and are measured.
constexpr double kInputPointCost = 7;
constexpr double kOutputPointCost = 6;
constexpr double kTileCost = 3000;
/// Reading one weight from main memory, where the weights of a layer with more than `kCachedWeights` are found.
constexpr double kWeightCost = 9;
constexpr double kCachedWeights = 1 << 20;
/// What a side of an image is taken to be when only the run will tell.
constexpr double kUsualSize = 32;

double product_cost(double weights, double rows) {
  return weights * std::max(rows, weights > kCachedWeights ? kWeightCost + rows / 2 : 4);
}

}  // namespace

std::optional<kernels::WinogradScheme> choose_winograd(const Shape& weights, const Value& output,
                                                       int64_t& spare_bytes) {
  const Shape kernel = kernel_of(weights).padded_to(2);
  if (kernel.rank() > 2) return std::nullopt;
  const Shape image =
      (output.rank() == weights.rank() ? kernel_of(*output.shape) : Shape::filled(weights.rank() - 2, kUnknownDim))
          .padded_to(2);
  const double height = image[0] > 0 ? static_cast<double>(image[0]) : kUsualSize;
  const double width = image[1] > 0 ? static_cast<double>(image[1]) : kUsualSize;
  const auto inputs = static_cast<double>(weights.back());
  const auto outputs = static_cast<double>(round_up<int64_t>(weights[0], 4));
  const double direct_weights = static_cast<double>(kernel.count()) * inputs * outputs;

  std::optional<kernels::WinogradScheme> best;
  double best_cost = 0.85 * product_cost(direct_weights, height * width);
  double best_growth = 0;
  for (const kernels::WinogradAxis& y : kernels::kWinogradAxes) {
    for (const kernels::WinogradAxis& x : kernels::kWinogradAxes) {
      // Eight points along both axes would lose too many digits.
      if (static_cast<int64_t>(y.taps) != kernel[0] || static_cast<int64_t>(x.taps) != kernel[1] ||
          y.span() + x.span() > 14)
        continue;
      const auto points = static_cast<double>(y.span() * x.span());
      const double tiles =
          std::ceil(height / static_cast<double>(y.tile)) * std::ceil(width / static_cast<double>(x.tile));
      const double cost = product_cost(points * inputs * outputs, tiles) +
                          tiles * (kTileCost + points * (kInputPointCost * inputs + kOutputPointCost * outputs));
      const double growth = (points * inputs * outputs - direct_weights) * sizeof(float);
      if (cost >= best_cost || growth > static_cast<double>(spare_bytes)) continue;
      best = {y, x};
      best_cost = cost;
      best_growth = growth;
    }
  }
  spare_bytes -= static_cast<int64_t>(best_growth);
  return best;
}

}  // namespace lanewise

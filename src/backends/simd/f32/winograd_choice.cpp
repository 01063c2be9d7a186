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
constexpr int64_t kUsualSize = 32;
/// The same for a signal, which has one axis.
constexpr int64_t kUsualLength = 256;
/// Layers with many channels come where a signal is short. Unless its length is known, the spare bytes are better spent
/// on the others.
constexpr double kMostGrowthForSignal = 4 << 20;
/// Keeps a block's scratch small.
constexpr int64_t kMaxPartsDepth = 4096;

double product_cost(double weights, double rows) {
  return weights * std::max(rows, weights > kCachedWeights ? kWeightCost + rows / 2 : 4);
}

}  // namespace

std::optional<kernels::WinogradScheme> choose_winograd(const Shape& weights, std::span<const int64_t> dilations,
                                                       const Value& output, int64_t& spare_bytes) {
  const Shape kernel = kernel_of(weights).padded_to(2);
  if (kernel.rank() > 2) return std::nullopt;
  const Shape image =
      (output.rank() == weights.rank() ? kernel_of(*output.shape) : Shape::filled(weights.rank() - 2, kUnknownDim))
          .padded_to(2);
  const Shape steps =
      dilations.size() == static_cast<size_t>(weights.rank() - 2) ? Shape(dilations).padded_to(2) : Shape{1, 1};
  if (std::min(steps[0], steps[1]) < 1 || std::max(steps[0], steps[1]) > kMaxWinogradDilation) return std::nullopt;
  const auto side = [&](int axis) {
    const int64_t usual = weights.rank() == 3 ? kUsualLength : kUsualSize;
    return static_cast<size_t>(std::min<int64_t>(image[axis] > 0 ? image[axis] : usual, INT32_MAX));
  };
  const auto tiles_along = [&](int axis, const kernels::WinogradAxis& along) {
    return static_cast<double>(winograd_tile_count(side(axis), along.tile, static_cast<size_t>(steps[axis])));
  };
  const auto inputs = static_cast<double>(weights.back());
  const auto outputs = static_cast<double>(round_up<int64_t>(weights[0], 4));
  const double direct_weights = static_cast<double>(kernel.count()) * inputs * outputs;

  auto most_growth = static_cast<double>(spare_bytes);
  if (weights.rank() == 3 && image[1] <= 0) most_growth = std::min(most_growth, kMostGrowthForSignal);

  std::optional<kernels::WinogradScheme> best;
  double best_cost = 0.85 * product_cost(direct_weights, static_cast<double>(side(0)) * static_cast<double>(side(1)));
  double best_growth = 0;
  for (const kernels::WinogradAxis& y : kernels::kWinogradAxes) {
    for (const kernels::WinogradAxis& x : kernels::kWinogradAxes) {
      // Eight points along both axes would lose too many digits.
      if (static_cast<int64_t>(y.taps) != kernel[0] || y.span() + x.span() > 14) continue;
      const int64_t parts = ceil_div(kernel[1], static_cast<int64_t>(x.taps));
      const bool takes_parts = x.taps == 4 && kernel[1] > 5 && weights.back() % 4 == 0;
      if (static_cast<int64_t>(x.taps) != kernel[1] && !(takes_parts && parts * weights.back() <= kMaxPartsDepth))
        continue;
      const auto points = static_cast<double>(y.span() * x.span());
      const double depth = static_cast<double>(parts) * inputs;
      const double tiles = tiles_along(0, y) * tiles_along(1, x);
      const double cost = product_cost(points * depth * outputs, tiles) +
                          tiles * (kTileCost + points * (kInputPointCost * depth + kOutputPointCost * outputs));
      const double growth = (points * depth * outputs - direct_weights) * sizeof(float);
      if (cost >= best_cost || growth > most_growth) continue;
      best = {y, x, static_cast<size_t>(parts)};
      best_cost = cost;
      best_growth = growth;
    }
  }
  spare_bytes -= static_cast<int64_t>(best_growth);
  return best;
}

}  // namespace lanewise

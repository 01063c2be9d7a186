#include "backends/simd/int8/winograd_plan.h"

#include <algorithm>

namespace lanewise::simd_int8 {
namespace {

using int8::kWinogradColumns;
using int8::kWinogradPlanes;
using int8::kWinogradTile;

/// A region's transformed inputs stay in the second-level cache, unless that leaves it so few tiles that transforming
/// the weights for it would show.
constexpr size_t kInputBytes = 192 << 10;
constexpr size_t kFewTiles = 28;
constexpr size_t kManyTiles = 48;
/// Output channels that are finished together.
constexpr size_t kChannelBlock = 16;

size_t tiles_along(const int8::WindowAxis& axis) { return ceil_div(axis.output, kWinogradTile); }

/// The time of eight products, relative to the 16-bit dot product and its add.
double relative_cost(int8::Dot dot) { return dot == int8::Dot::kPairs ? 1 : 0.4; }

/// In the same unit.
double winograd_cost(const FilterShape& filter, size_t tiles) {
  const auto inputs = static_cast<double>(filter.channels);
  const auto outputs = static_cast<double>(round_up(filter.outputs, kWinogradColumns));
  const auto rows = static_cast<double>(round_up<size_t>(tiles, 2));
  const double weight_transforms = 1.5 * static_cast<double>(ceil_div(tiles, kFewTiles));
  return (rows + weight_transforms) * kWinogradPlanes * inputs * outputs / 8 + rows * (15 * inputs + 45 * outputs);
}

}  // namespace

bool WinogradPlan::is_exact(const Gemm& gemm, const Tensor& weights) {
  const FilterShape& filter = gemm.filter();
  if (filter.rows != 3 || filter.columns != 3 || filter.groups != 1 || filter.channels % 4 != 0) return false;
  // That instruction is always the faster way, and its panels may lack some weights.
  if (gemm.kernel().dot == int8::Dot::kSignedQuads) return false;
  for (size_t channel = 0; channel < filter.outputs; ++channel) {
    const int8::ByteInput form = byte_input(weights.type, gemm.output().weight_zero_points()[channel]);
    const uint8_t* own = weights.as<uint8_t>() + channel * filter.depth();
    if (int8::sum_magnitudes(own, filter.depth(), form) >= int8::kWinogradWeightLimit) return false;
  }
  return gemm.kernel().panel_columns == kWinogradColumns;
}

bool WinogradPlan::pays(const Gemm& gemm, const PlaneWindow& window) {
  const auto& [rows, columns] = window;
  const FilterShape& filter = gemm.filter();
  const double products = static_cast<double>(rows.output) * columns.output * static_cast<double>(filter.depth()) *
                          static_cast<double>(round_up(filter.outputs, kWinogradColumns));
  constexpr double kMargin = 1.2;
  return kMargin * winograd_cost(filter, tiles_along(rows) * tiles_along(columns)) <
         products / 8 * relative_cost(gemm.kernel().dot);
}

WinogradPlan::WinogradPlan(const Gemm& gemm, const PackedWeights& weights, const PlaneWindow& window, size_t images,
                           int threads)
    : gemm_(gemm), weights_(weights), window_(window) {
  const FilterShape& filter = gemm.filter();
  const size_t down = tiles_along(window.rows);
  const size_t across = tiles_along(window.columns);
  const size_t most = std::clamp(kInputBytes / (kWinogradPlanes * 2 * filter.channels), kFewTiles, kManyTiles);
  regions_across_ = ceil_div(across, most);
  largest_.channels = filter.channels;
  largest_.tile_columns = ceil_div(across, regions_across_);
  largest_.tile_rows = ceil_div(down, ceil_div(down, most / largest_.tile_columns));
  regions_across_ = ceil_div(across, largest_.tile_columns);
  regions_ = regions_across_ * ceil_div(down, largest_.tile_rows);

  const size_t band_pixels = (kWinogradTile * largest_.tile_rows + 2) * (kWinogradTile * largest_.tile_columns + 2);
  const size_t sizes[] = {band_pixels * filter.channels + int8::kStagingSlack, kWinogradPlanes * largest_.input_plane(),
                          kWinogradPlanes * largest_.weight_plane(), kWinogradPlanes * largest_.product_plane(),
                          largest_.tiles() * kWinogradTile * kWinogradTile * kChannelBlock * sizeof(int32_t)};
  offsets_[0] = PreparedBlock::kBytes;
  for (size_t part = 0; part < kEnd; ++part) {
    offsets_[part + 1] = offsets_[part] + static_cast<int64_t>(round_up(sizes[part], Buffer::kAlignment));
  }
  const size_t items = regions_ * ceil_div(filter.outputs, kChannelBlock);
  split_ =
      WorkSplit::of(images * items, 3 * winograd_cost(filter, down * across) / static_cast<double>(items), threads);
}

WinogradPlan::Region WinogradPlan::region(size_t index, std::byte* scratch) const {
  const size_t row = index / regions_across_ * largest_.tile_rows;
  const size_t column = index % regions_across_ * largest_.tile_columns;
  return {static_cast<int>(row) * kWinogradTile,
          static_cast<int>(column) * kWinogradTile,
          {.tile_rows = std::min(largest_.tile_rows, tiles_along(window_.rows) - row),
           .tile_columns = std::min(largest_.tile_columns, tiles_along(window_.columns) - column),
           .channels = largest_.channels,
           .inputs = reinterpret_cast<int16_t*>(scratch + offsets_[kInputs]),
           .weights = reinterpret_cast<int16_t*>(scratch + offsets_[kWeights]),
           .products = reinterpret_cast<int32_t*>(scratch + offsets_[kProducts])}};
}

void WinogradPlan::transform(const GemmImage& image, const Region& region, uint8_t* band) const {
  const auto side = [](size_t tiles) { return static_cast<int>(tiles) * kWinogradTile + 2; };
  int8::stage_band(
      int8::Dot::kUnsignedQuads,
      band_of(gemm_, window_, image, region.y, region.x, side(region.block.tile_rows), side(region.block.tile_columns)),
      gemm_.output().input_flip(), band);
  int8::transform_inputs(region.block, band);
}

void WinogradPlan::convolve(const GemmImage& image, const Region& region, size_t first_channel, int32_t* sums) const {
  const size_t outputs = gemm_.filter().outputs;
  const size_t channels = std::min(kChannelBlock, outputs - first_channel);
  const size_t row_stride = region.block.tile_columns * kWinogradTile * kChannelBlock;
  for (size_t column = 0; column < channels; column += kWinogradColumns) {
    int32_t offsets[kWinogradColumns] = {};
    int32_t bias[kWinogradColumns] = {};
    bool has_offsets = false;
    for (size_t i = 0, c = first_channel + column; i < kWinogradColumns && c < outputs; ++i, ++c) {
      offsets[i] = -gemm_.signed_zero_point(c);
      has_offsets |= offsets[i] != 0;
      bias[i] = gemm_.output().start_of_sum(c, int8::kTopBit, weights_.centered_sums[c], weights_.centered_sums[c]);
    }
    const int8_t* panel = weights_.panels + (first_channel + column) / kWinogradColumns * gemm_.layout().panel_bytes();
    int8::convolve_panel(region.block, {panel, gemm_.kernel().dot, has_offsets ? offsets : nullptr, bias, sums + column,
                                        kChannelBlock, row_stride});
  }
  const auto within = [](size_t tiles, int rest) { return std::min(tiles * kWinogradTile, static_cast<size_t>(rest)); };
  const size_t width = within(region.block.tile_columns, window_.columns.output - region.x);
  for (size_t y = 0; y < within(region.block.tile_rows, window_.rows.output - region.y); ++y) {
    const OutputBlock block{.rows = width,
                            .first_channel = first_channel,
                            .channels = channels,
                            .offset = ((region.y + y) * window_.columns.output + region.x) * outputs + first_channel,
                            .stride = outputs};
    gemm_.output().finish(image, block, {sums + y * row_stride, kChannelBlock, width, channels},
                          weights_.centered_sums);
    gemm_.output().apply_fused(image, block);
  }
}

void WinogradPlan::run(std::byte* scratch, int threads, FunctionRef<GemmImage(size_t)> image_of) const {
  const size_t channel_blocks = ceil_div(gemm_.filter().outputs, kChannelBlock);
  PreparedBlock::forget(scratch, offsets_.back(), split_.threads);
  split_.run(threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
    std::byte* own = scratch + thread.index * offsets_.back();
    for (size_t item = begin; item < end; ++item) {
      const size_t block = item / channel_blocks;
      const GemmImage image = image_of(block / regions_);
      const Region part = region(block % regions_, own);
      if (PreparedBlock::changes(own, block)) transform(image, part, reinterpret_cast<uint8_t*>(own + offsets_[kBand]));
      convolve(image, part, item % channel_blocks * kChannelBlock, reinterpret_cast<int32_t*>(own + offsets_[kSums]));
    }
  });
}

}  // namespace lanewise::simd_int8

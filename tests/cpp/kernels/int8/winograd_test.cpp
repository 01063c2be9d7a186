#include "kernels/int8/winograd.h"

#include <doctest/doctest.h>

#include "kernels/int8/packing.h"
#include "kernels/int8/rounding.h"

namespace lanewise::kernels::tester {

TEST_CASE("the integer Winograd kernels convolve any count of tiles and channels, from each kind of panel") {
  using int8::kWinogradColumns;
  using int8::kWinogradPlanes;
  using int8::kWinogradTile;
  Random random(1);
  for (const int8::GemmKernel& kernel : int8::gemm_kernels()) {
    for (size_t i = 0; i < 8; ++i) {
      int8::WinogradBlock block{.tile_rows = 1 + i / 5, .tile_columns = 1 + i % 5, .channels = 4 * (1 + i % 3)};
      const size_t channels = block.channels;
      INFO(kernel.name, ": ", block.tile_rows, " by ", block.tile_columns, " tiles of ", channels, " channels");
      const Guarded<int16_t> inputs(kWinogradPlanes * block.input_plane() / sizeof(int16_t));
      const Guarded<int16_t> transformed(kWinogradPlanes * block.weight_plane() / sizeof(int16_t));
      const Guarded<int32_t> products(kWinogradPlanes * block.product_plane() / sizeof(int32_t));
      block.inputs = inputs.data();
      block.weights = transformed.data();
      block.products = products.data();
      const size_t width = block.tile_columns * kWinogradTile;
      const size_t height = block.tile_rows * kWinogradTile;
      const Guarded<uint8_t> band = random.bytes((height + 2) * (width + 2) * channels);
      int8::transform_inputs(block, band.data());

      const int8::PanelLayout layout{&kernel, kWinogradColumns, 3, 3 * channels};
      const Guarded<uint8_t> weights = random.bytes(kWinogradColumns * layout.depth());
      const Guarded<int8_t> panel(layout.panel_bytes());
      const Guarded<int32_t> column_sums(kWinogradColumns);
      int8::pack_panels(layout, weights.data(), int8::WeightOrder::kByColumn, int8::kTopBit, panel.data(),
                        column_sums.data());
      const bool has_offsets = random.flip();
      const Guarded<int32_t> offsets =
          random.integers<int32_t>(kWinogradColumns, has_offsets ? -127 : 0, has_offsets ? 128 : 0);
      const Guarded<int32_t> bias = random.integers<int32_t>(kWinogradColumns, -5000, 5000);
      const Guarded<int32_t> sums(height * width * kWinogradColumns);
      int8::convolve_panel(block, {panel.data(), kernel.dot, has_offsets ? offsets.data() : nullptr, bias.data(),
                                   sums.data(), kWinogradColumns, width * kWinogradColumns});
      Comparison check;
      for (size_t at = 0; at < sums.size(); ++at) {
        const size_t pixel = at / kWinogradColumns;
        const size_t column = at % kWinogradColumns;
        int32_t sum = bias[column];
        for (size_t k = 0; k < layout.depth(); ++k) {
          const size_t y = pixel / width + k / layout.segment_length;
          const int value = band[(y * (width + 2) + pixel % width) * channels + k % layout.segment_length];
          sum += (value - int8::kTopBit) * (weights[column * layout.depth() + k] - int8::kTopBit + offsets[column]);
        }
        check(sums[at], sum);
      }
    }
  }
}

TEST_CASE("the magnitudes of any count of bytes are summed") {
  Random random(2);
  Comparison check;
  for (size_t count = 1; count <= 35; ++count) {
    const Guarded<uint8_t> bytes = random.bytes(count);
    const int8::ByteInput input{random_flip(random), random.between(0, UINT8_MAX)};
    int sum = 0;
    for (const uint8_t byte : bytes) sum += std::abs((byte ^ input.flip) - input.zero_point);
    check(int8::sum_magnitudes(bytes.data(), count, input), sum);
  }
}

}  // namespace lanewise::kernels::tester

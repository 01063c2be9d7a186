#include "kernels/int8/winograd.h"

#include "kernels/int8/lanes.h"

namespace lanewise::kernels::int8 {
namespace {

constexpr size_t kSide = 6;

template <class T>
using Line = std::array<Vector<T>, kSide>;

/// Stores each vector `step` bytes after the last, and returns the place of the next.
template <class T>
LANEWISE_INLINE T* store_line(T* to, size_t step, const Line<T>& line) {
  LANEWISE_UNROLLED
  for (size_t i = 0; i < kSide; ++i) {
    store(to, line[i]);
    to = moved(to, static_cast<ptrdiff_t>(step));
    pin(to);
  }
  return to;
}

template <class Make>
LANEWISE_INLINE auto line_of(const Make& make) {
  return std::array{make(0), make(1), make(2), make(3), make(4), make(5)};
}

// The three transforms, for the points 0, 1, -1, 2, -2 and infinity.

LANEWISE_INLINE Line<int16_t> input_line(const Line<int16_t>& d) {
  const I16x8 even = d[4] - d[2];
  const I16x8 odd = d[3] - d[1];
  const I16x8 far_even = d[4] - (d[2] << 2);
  const I16x8 far_odd = d[3] - (d[1] << 2);
  return {((d[0] - d[2]) << 2) + even, far_even + far_odd, far_even - far_odd,
          even + (odd << 1),           even - (odd << 1),  d[5] - d[3] - (odd << 2)};
}

/// Without its fractions, which `output_line` makes up for.
LANEWISE_INLINE Line<int16_t> weight_line(I16x8 first, I16x8 middle, I16x8 last) {
  const I16x8 ends = first + last;
  const I16x8 far_ends = first + (last << 2);
  const I16x8 far_middle = middle + middle;
  return {first, ends + middle, ends - middle, far_ends + far_middle, far_ends - far_middle, last};
}

/// 24 times the outputs.
LANEWISE_INLINE std::array<I32x4, kWinogradTile> output_line(const Line<int32_t>& m, I32x4 six) {
  const I32x4 even = (m[1] + m[2]) << 2;
  const I32x4 odd = (m[1] - m[2]) << 2;
  const I32x4 far_even = m[3] + m[4];
  const I32x4 far_odd = (m[3] - m[4]) << 1;
  return {m[0] * six + far_even - even, far_odd - odd, (far_even << 2) - even, ((m[5] * six + far_odd) << 2) - odd};
}

/// A packed step holds one pair of input channels, or two for the 8-bit dot products.
template <bool kIsQuads>
void transform_weights(const WinogradBlock& block, const WinogradPanel& panel) {
  const size_t tap_bytes = block.channels * kWinogradColumns;
  const size_t plane = block.weight_plane();
  const bool has_offsets = panel.weight_offsets != nullptr;
  // Each vector is four columns of one pair.
  LANEWISE_ROLLED
  for (size_t vector = 0; vector < block.channels; ++vector) {
    const size_t half = vector % 2;
    const int8_t* from = panel.weights + (kIsQuads ? vector / 4 * 32 + half * 16 : vector * 8);
    std::array<I16x8, 9> taps;
    LANEWISE_UNROLLED
    for (I16x8& tap : taps) {
      tap = kIsQuads ? pair_of_quads(as<int16_t>(load(from)), vector / 2 % 2) : load_widened(from);
      from += tap_bytes;
      pin(from);
    }
    if (has_offsets) {
      const I16x8 offsets = narrow(load(panel.weight_offsets + 4 * half), I32x4(0));
      LANEWISE_UNROLLED
      for (I16x8& tap : taps) pin(tap += xsimd::zip_lo(offsets, offsets));
    }
    int16_t* to = block.weights + vector * 8;
    // Row by row, since all of the first pass's results would not fit the registers.
    LANEWISE_UNROLLED
    for (size_t row = 0; row < kSide; ++row) {
      const auto down = [&](size_t x) { return weight_line(taps[x], taps[3 + x], taps[6 + x])[row]; };
      to = store_line(to, plane, weight_line(down(0), down(1), down(2)));
    }
  }
}

template <size_t Rows>
void multiply_tiles(const int16_t* inputs, size_t input_length, const int16_t* weights, size_t channels, size_t count,
                    int32_t* products) {
  for (; count != 0; --count, inputs += Rows * input_length, products += Rows * kWinogradColumns) {
    std::array<const uint8_t*, Rows> rows;
    LANEWISE_UNROLLED
    for (size_t r = 0; r < Rows; ++r) pin(rows[r] = reinterpret_cast<const uint8_t*>(inputs + r * input_length));
    std::array<I32x4, 2 * Rows> sums;
    sums.fill(I32x4(0));
    const int16_t* step = weights;
    size_t at = 0;
    LANEWISE_ROLLED
    do {
      std::array halves{load(step), load(step + 8)};
      pin(halves[0]);
      pin(halves[1]);
      LANEWISE_UNROLLED
      for (size_t r = 0; r < Rows; ++r) {
        I16x8 pair = as<int16_t>(load_splat(rows[r] + at));
        pin(pair);
        pin(sums[2 * r] += dot_pairs(halves[0], pair));
        pin(sums[2 * r + 1] += dot_pairs(halves[1], pair));
      }
      step += 2 * kWinogradColumns;
      at += 2 * sizeof *inputs;
      pin(step);
      pin(at);
    } while (at != channels * sizeof *inputs);
    pin(products);
    LANEWISE_UNROLLED
    for (size_t i = 0; i < sums.size(); ++i) store(products + 4 * i, sums[i]);
  }
}

void multiply_planes(const WinogradBlock& block) {
  const size_t length = block.input_length();
  const size_t fours = (block.tiles() + 1) / 4;
  for (size_t plane = 0; plane < kWinogradPlanes; ++plane) {
    const int16_t* inputs = moved(block.inputs, static_cast<ptrdiff_t>(plane * block.input_plane()));
    const int16_t* weights = moved(block.weights, static_cast<ptrdiff_t>(plane * block.weight_plane()));
    int32_t* products = moved(block.products, static_cast<ptrdiff_t>(plane * block.product_plane()));
    multiply_tiles<4>(inputs, length, weights, block.channels, fours, products);
    if (4 * fours >= block.tiles()) continue;
    multiply_tiles<2>(inputs + 4 * fours * length, length, weights, block.channels, 1,
                      products + 4 * fours * kWinogradColumns);
  }
}

void transform_outputs(const WinogradBlock& block, const WinogradPanel& panel) {
  const auto plane = static_cast<ptrdiff_t>(block.product_plane());
  const size_t pixel_stride = panel.pixel_stride;
  const I32x4 six = splat<6>();
  const I32x4 ninth = splat<0x38E3'8E39>();
  for (size_t item = 0; item < 2 * block.tiles(); ++item) {
    const size_t tile = item / 2;
    const size_t column = item % 2 * 4;
    I32x4 across[kSide][kWinogradTile];
    const int32_t* from = block.products + 4 * item;
    LANEWISE_ROLLED
    for (auto& row : across) {
      const auto next = [&](size_t) {
        const I32x4 product = load(from);
        pin(from = moved(from, plane));
        return product;
      };
      const std::array outputs = output_line(line_of(next), six);
      LANEWISE_UNROLLED
      for (size_t x = 0; x < outputs.size(); ++x) row[x] = outputs[x];
    }
    const I32x4 bias = load(panel.bias + column);
    int32_t* to =
        panel.sums + column +
        kWinogradTile * (tile / block.tile_columns * panel.row_stride + tile % block.tile_columns * pixel_stride);
    LANEWISE_ROLLED
    for (size_t x = 0; x < kWinogradTile; ++x, to += pixel_stride) {
      const std::array outputs = output_line(line_of([&](size_t y) { return across[y][x]; }), six);
      LANEWISE_UNROLLED
      for (size_t y = 0; y < outputs.size(); ++y) store(to + y * panel.row_stride, ((outputs[y] * ninth) >> 6) + bias);
    }
  }
}

}  // namespace

void transform_inputs(const WinogradBlock& block, const uint8_t* band) {
  const size_t channels = block.channels;
  const size_t row_bytes = (kWinogradTile * block.tile_columns + 2) * channels;
  const size_t plane = block.input_plane();
  int16_t* inputs = block.inputs;
  for (size_t tile = 0; tile < block.tiles(); ++tile) {
    const uint8_t* corner =
        band + kWinogradTile * (tile / block.tile_columns * row_bytes + tile % block.tile_columns * channels);
    for (size_t channel = 0; channel < channels; channel += 8, inputs += 8) {
      I16x8 down[kSide][kSide];
      LANEWISE_ROLLED
      for (size_t x = 0; x < kSide; ++x) {
        const uint8_t* top = corner + x * channels + channel;
        const Line<int16_t> line = input_line(line_of([&](size_t y) { return load_widened(top + y * row_bytes); }));
        LANEWISE_UNROLLED
        for (size_t y = 0; y < kSide; ++y) down[y][x] = line[y];
      }
      int16_t* to = inputs;
      LANEWISE_ROLLED
      for (const auto& row : down) to = store_line(to, plane, input_line(line_of([&](size_t x) { return row[x]; })));
      // Lowering every pixel by 128 changes this one position only, by 36 times as much.
      int16_t* level = moved(inputs, static_cast<ptrdiff_t>((kSide + 1) * plane));
      store(level, load(level) - static_cast<int16_t>(36 * kTopBit));
    }
  }
}

void convolve_panel(const WinogradBlock& block, const WinogradPanel& panel) {
  // Through pointers, so that each is optimised, and given registers, on its own.
  using Step = void (*)(const WinogradBlock&, const WinogradPanel&);
  Step steps[] = {kHasQuadDot && panel.dot != Dot::kPairs ? transform_weights<kHasQuadDot> : transform_weights<false>,
                  [](const WinogradBlock& tiles, const WinogradPanel&) { multiply_planes(tiles); }, transform_outputs};
  for (Step step : steps) {
    pin(step);
    step(block, panel);
  }
}

int32_t sum_magnitudes(const uint8_t* from, size_t count, ByteInput input) {
  const U8x16 zero(static_cast<uint8_t>(input.zero_point));
  I32x4 sum(0);
  LANEWISE_ROLLED
  for (size_t at = 0; at < count; at += 16) {
    const U8x16 bytes = load(from + at) ^ input.flip;
    sum +=
        sum_quads((xsimd::max(bytes, zero) - xsimd::min(bytes, zero)) & first_bytes(std::min<size_t>(count - at, 16)));
  }
  return xsimd::reduce_add(sum);
}

}  // namespace lanewise::kernels::int8

// A lane holds one word of a column's weights. Shifting and masking it leaves two weights as 16-bit numbers, or four as
// bytes, evenly spaced in depth. The rounded rows are stored in that order.

#include "kernels/f32/nbit_format.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/f32/magnitudes.h"
#include "kernels/int8/instructions.h"

namespace lanewise::kernels {
namespace {

using int8::as;

/// A value this many times smaller than its block's largest is still rounded to within 0.1% of itself.
constexpr float kResolvedRange = 64;
/// Up to this many rows read the packed weights one by one sooner than a tile has unpacked and read them.
constexpr size_t kMaxLoneRows = 2;

LANEWISE_INLINE void store_spread(int32_t*& to, size_t stride, I32x4 words) {
  int32_t lanes[4];
  store(lanes, words);
  LANEWISE_UNROLLED for (const int32_t lane : lanes) {
    *to = lane;
    to += stride;
  }
}

/// Stores 16 consecutive integers as the pairs that weights of `bits` bits meet.
LANEWISE_INLINE void store_shorts(const I32x4 (&numbers)[4], size_t bits, int32_t*& to, size_t stride) {
  LANEWISE_UNROLLED for (size_t half = 0; half < 2; ++half) {
    I32x4 low = bits == 2 ? numbers[half] : numbers[2 * half];
    I32x4 high = bits == 2 ? numbers[half + 2] : numbers[2 * half + 1];
    if (bits == 8) {
      const auto first = as<int64_t>(low);
      const auto second = as<int64_t>(high);
      low = as<int32_t>(xsimd::zip_lo(first, second));
      high = as<int32_t>(xsimd::zip_hi(first, second));
    }
    store_spread(to, stride, (low & I32x4(0xffff)) | high << 16);
  }
}

/// The same as bytes, for weights of 4 bits.
LANEWISE_INLINE void store_bytes(const I32x4 (&numbers)[4], int32_t*& to, size_t stride) {
  static constexpr uint8_t kEvensFirst[] = {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15};
  const int8::I16x8 low_byte(0xff);
  const int8::U8x16 bytes =
      int8::narrow(int8::narrow(numbers[0], numbers[1]) & low_byte, int8::narrow(numbers[2], numbers[3]) & low_byte);
  store_spread(to, stride, as<int32_t>(int8::pick_bytes(bytes, load(kEvensFirst))));
}

LANEWISE_INLINE void round_block(const BlockFormat& format, const float* values, float largest, int32_t* rounded,
                                 size_t stride) {
  const bool to_shorts = format.product == BlockProduct::kShorts;
  const float range = to_shorts ? INT16_MAX : INT8_MAX;
  const F32x4 factor(range / largest);
  // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
  const F32x4 magic = splat<0x1.8p23F>();
  I32x4 sums(0);
  int32_t* to = rounded + stride;
  LANEWISE_ROLLED for (const float* end = values + format.block_size; values != end; values += 16) {
    I32x4 numbers[4];
    LANEWISE_UNROLLED for (size_t v = 0; v < 4; ++v) {
      numbers[v] = as<int32_t>(load(values + 4 * v) * factor + magic) - as<int32_t>(magic);
      sums += numbers[v];
    }
    if (to_shorts) {
      store_shorts(numbers, format.bits, to, stride);
    } else {
      store_bytes(numbers, to, stride);
    }
  }
  const int32_t sum = xsimd::reduce_add(sums);
  *rounded = -sum * (1 << (format.bits - 1));
  to[0] = std::bit_cast<int32_t>(largest / range);
  to[stride] = std::bit_cast<int32_t>(static_cast<float>(sum));
}

}  // namespace

void pack_block_column(const BlockFormat& format, const BlockColumn& column, size_t index, std::byte* packed) {
  std::byte* to = packed + index / kBlockPanelColumns * format.panel_bytes() + index % kBlockPanelColumns * 4;
  const auto put = [&to](const void* word) {
    std::memcpy(to, word, 4);
    to += 4 * kBlockPanelColumns;
  };
  put(&column.bias);
  const uint8_t* stored = column.stored;
  const size_t words = format.block_words();
  LANEWISE_ROLLED for (size_t block = 0, blocks = format.blocks; block < blocks; ++block) {
    LANEWISE_ROLLED for (size_t word = 0; word < words; ++word, stored += 4) put(stored);
    put(column.scales + block);
    if (!format.has_zero_points) continue;
    const float off_middle = column.zero_points[block] - static_cast<float>(1 << (format.bits - 1));
    put(&off_middle);
  }
}

RoundedRows::RoundedRows(const BlockFormat& format, size_t row_count)
    : rows(row_count),
      tile_rows(tile_rows_of(format.product)),
      tiled((rows + tile_rows - 1 - kMaxLoneRows) / tile_rows * tile_rows) {}

const float* block_values(const BlockFormat& format, const float* row, size_t block, float* padded) {
  const size_t first = block * format.block_size;
  if (format.depth - first >= format.block_size) return row + first;
  std::fill(std::copy(row + first, row + format.depth, padded), padded + format.block_size, 0.0F);
  return padded;
}

void round_block_row(const BlockFormat& format, const RoundedRows& layout, const float* reals, size_t row,
                     int32_t* rounded) {
  const size_t size = format.block_size;
  const size_t stride = row < layout.tiled ? layout.tile_rows : 1;
  const size_t block_words = format.block_steps() + 3;
  int32_t* wide = rounded + layout.padded() * format.row_words() + row * format.wide_words();
  *wide = 0;
  rounded += row / stride * stride * format.row_words() + row % stride;
  float padded[kMaxBlockSize];
  for (size_t block = 0; block < format.blocks; ++block, rounded += block_words * stride) {
    if (row < layout.rows) {
      const float* values = block_values(format, reals + row * format.depth, block, padded);
      const float largest = largest_magnitude(values, size);
      if (std::isfinite(largest) && (format.rounds_outliers || !has_outliers(values, size, largest / kResolvedRange))) {
        round_block(format, values, largest, rounded, stride);
        continue;
      }
      wide[++*wide] = static_cast<int32_t>(block);
    }
    LANEWISE_ROLLED for (size_t word = 0; word < block_words; ++word) rounded[word * stride] = 0;
  }
}

}  // namespace lanewise::kernels

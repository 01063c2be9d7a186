#include "kernels/int8/pooling.h"

#include <bit>

#include "kernels/int8/lanes.h"

namespace lanewise::kernels::int8 {
namespace {

template <class Visit>
LANEWISE_INLINE void for_each_pixel(const PixelWindow& window, const uint8_t* first, const Visit& visit) {
  LANEWISE_ROLLED
  for (size_t row = 0; row < window.rows; ++row, first += window.row_step) {
    const uint8_t* pixel = first;
    LANEWISE_ROLLED
    for (size_t column = 0; column < window.columns; ++column, pixel += window.column_step) {
      pin(pixel);
      visit(pixel);
    }
  }
}

/// Several vectors at a time spread the cost of the short loops over the window.
template <size_t Vectors>
void max_of_windows_by(PixelWindow window, size_t count, size_t window_step, uint8_t* output) {
  const U8x16 flip(window.flip);
  for (size_t i = 0; i < count; ++i, output += window.channels) {
    LANEWISE_ROLLED
    for (size_t channel = 0; channel < window.channels; channel += 16 * Vectors) {
      std::array<U8x16, Vectors> largest;
      largest.fill(U8x16(0));
      for_each_pixel(window, window.first + i * window_step + channel, [&](const uint8_t* pixel) {
        LANEWISE_UNROLLED
        for (size_t v = 0; v < Vectors; ++v) largest[v] = xsimd::max(largest[v], load(pixel + 16 * v) ^ flip);
      });
      LANEWISE_UNROLLED
      for (size_t v = 0; v < Vectors; ++v) {
        const size_t at = channel + 16 * v;
        if (at < window.channels) store_bytes(output + at, largest[v] ^ flip, window.channels - at);
      }
    }
  }
}

/// One row of flipped bytes.
class Rows {
 public:
  LANEWISE_INLINE Rows(size_t length, uint8_t flip)
      : last_((length - 1) / 16 * 16), last_mask_(first_bytes(length - last_)), flip_(flip) {}

  /// Calls `visit` on each vector, with zeros past the row's end.
  template <class Visit>
  LANEWISE_INLINE void for_each_vector(const uint8_t* row, const Visit& visit) const {
    LANEWISE_ROLLED
    for (size_t at = 0; at != last_; at += 16) visit(load(row + at) ^ flip_);
    visit((load(row + last_) ^ flip_) & last_mask_);
  }

  /// The largest flipped byte, in every lane.
  LANEWISE_INLINE U8x16 largest(const uint8_t* row) const {
    U8x16 found(0);
    for_each_vector(row, [&](U8x16 bytes) { found = xsimd::max(found, bytes); });
    found = xsimd::max(found, as<uint8_t>(xsimd::zip_hi(as<uint64_t>(found), as<uint64_t>(found))));
    found = xsimd::max(found, as<uint8_t>(as<uint64_t>(found) >> 32));
    found = xsimd::max(found, as<uint8_t>(as<uint32_t>(found) >> 16));
    found = xsimd::max(found, as<uint8_t>(as<uint16_t>(found) >> 8));
    return splat_first(found);
  }

 private:
  size_t last_;
  U8x16 last_mask_;
  U8x16 flip_;
};

}  // namespace

void max_of_windows(const PixelWindow& window, size_t count, size_t window_step, uint8_t* output) {
  (window.channels > 32 ? max_of_windows_by<4> : max_of_windows_by<2>)(window, count, window_step, output);
}

void sum_window(const PixelWindow& pixels, int32_t* sums) {
  const PixelWindow window = pixels;
  const U8x16 flip(window.flip);
  LANEWISE_ROLLED
  for (size_t channel = 0; channel < window.channels; channel += 16) {
    Sixteen<int32_t> total;
    total.fill(I32x4(0));
    for_each_pixel(window, window.first + channel, [&](const uint8_t* pixel) {
      const Sixteen<int32_t> values = spread(load(pixel) ^ flip);
      total = sixteen([&](int i) { return total[i] + values[i]; });
    });
    LANEWISE_UNROLLED
    for (size_t i = 0; i < total.size(); ++i) store(sums + channel + 4 * i, total[i]);
  }
}

int32_t sum_bytes(const uint8_t* from, size_t count, uint8_t flip) {
  I32x4 sum(0);
  Rows(count, flip).for_each_vector(from, [&](U8x16 bytes) { sum += sum_quads(bytes); });
  return xsimd::reduce_add(sum);
}

void average_sums(const int32_t* sums, size_t count, int32_t offset, float scale, float divisor, float* reals) {
  LANEWISE_ROLLED
  for (size_t at = 0; at < count; at += 4)
    store(reals + at, xsimd::to_float(load(sums + at) - offset) * scale / divisor);
}

void argmax_rows(const uint8_t* from, size_t rows, size_t length, uint8_t flip, int64_t* positions) {
  const Rows layout(length, flip);
  const U8x16 flips(flip);
  for (size_t row = 0; row < rows; ++row, from += length) {
    const U8x16 wanted = layout.largest(from) ^ flips;
    // Two vectors at a time, so that where a short row has its largest value decides no branch.
    for (size_t at = 0;; at += 32) {
      const uint32_t found = equal_bytes(load(from + at), wanted) | equal_bytes(load(from + at + 16), wanted) << 16;
      if (found == 0) continue;
      positions[row] = static_cast<int64_t>(at) + std::countr_zero(found);
      break;
    }
  }
}

void argmax_columns(const uint8_t* from, size_t length, size_t stride, size_t columns, uint8_t flip,
                    int64_t* positions) {
  const U8x16 flips(flip);
  U8x16 largest(0);
  LANEWISE_ROLLED
  for (size_t row = 0; row < length; ++row) largest = xsimd::max(largest, load(from + row * stride) ^ flips);
  uint32_t missing = (1U << columns) - 1;
  for (size_t row = 0; missing != 0; ++row) {
    uint32_t found = equal_bytes(load(from + row * stride), largest ^ flips) & missing;
    missing ^= found;
    for (; found != 0; found &= found - 1) positions[std::countr_zero(found)] = static_cast<int64_t>(row);
  }
}

void softmax_rows(const uint8_t* from, size_t rows, size_t length, uint8_t flip, const float* exponentials,
                  float* probabilities) {
  const Rows layout(length, flip);
  for (size_t row = 0; row < rows; ++row, from += length, probabilities += length) {
    const int largest = layout.largest(from).get(0);
    float sum = 0;
    LANEWISE_ROLLED
    for (size_t i = 0; i < length; ++i) {
      probabilities[i] = exponentials[largest - (from[i] ^ flip)];
      sum += probabilities[i];
    }
    size_t at = 0;
    LANEWISE_ROLLED
    for (; at + 4 <= length; at += 4) store(probabilities + at, load(probabilities + at) / sum);
    LANEWISE_ROLLED
    for (; at < length; ++at) probabilities[at] /= sum;
  }
}

}  // namespace lanewise::kernels::int8

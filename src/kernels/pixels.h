#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace lanewise::kernels {

/// The two source rows or columns that an output row or column blends, as offsets in bytes.
struct PixelTap {
  uint32_t first;
  uint32_t second;
  float first_weight;
  float second_weight;
};

/// The neighbouring source rows or columns that an output row or column averages.
struct PixelWindow {
  /// Of the first, in bytes of the source.
  uint32_t offset;
  uint32_t count;
  const float* weights;
};

/// Output channel c is `bias[c] + sum over k of mix[k][c] * byte k of the blended pixel`. That one form covers the
/// channels' order, grey in or out, normalisation and quantization.
struct PixelTransform {
  float mix[3][4];
  float bias[4];
  /// The range of a byte output, which is rounded to the nearest integer, ties to even.
  float low;
  float high;
  /// Of the output: 1 or 3.
  int channels;
  /// In output elements.
  size_t pixel_stride;
  size_t channel_stride;
};

/// Writes one output row of `columns.size()` pixels. May read 3 bytes past the source's last pixel.
void convert_pixel_row(const uint8_t* source, const PixelTap& row, std::span<const PixelTap> columns,
                       const PixelTransform& transform, float* out);
/// For int8 too: each byte is the low byte of its value.
void convert_pixel_row(const uint8_t* source, const PixelTap& row, std::span<const PixelTap> columns,
                       const PixelTransform& transform, uint8_t* out);

/// Sums the window's rows, `stride` bytes apart, into `sums`. Reads and writes `length` rounded up to 16 elements.
void average_pixel_rows(const uint8_t* source, size_t stride, const PixelWindow& rows, size_t length, float* sums);

/// Writes one output row from such sums, which hold `source_channels` for each pixel. May read 3 floats past the last,
/// which must be finite.
void convert_averaged_row(const float* sums, size_t source_channels, std::span<const PixelWindow> columns,
                          const PixelTransform& transform, float* out);
void convert_averaged_row(const float* sums, size_t source_channels, std::span<const PixelWindow> columns,
                          const PixelTransform& transform, uint8_t* out);

}  // namespace lanewise::kernels

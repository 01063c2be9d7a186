#pragma once

#include <cstddef>
#include <cstdint>

// Reads images between their pixels.

namespace lanewise::kernels {

/// How GridSample reads planes of up to three axes.
struct GridRule {
  enum class Border : uint8_t { kZeros, kRepeat, kReflect };

  size_t axes = 2;
  /// Outermost first. None is 0.
  int32_t sizes[3] = {};
  /// The pixels that a point takes along each axis: 1 for the nearest, 2 for a linear filter, 4 for a cubic one.
  size_t reach = 2;
  Border border = Border::kZeros;
  bool align_corners = false;
};

/// out[p * out_stride + i] = plane p at point i. A point's coordinates run from -1 to 1, innermost axis first.
void sample_planes(const GridRule& rule, const float* points, size_t count, const float* planes, size_t plane_count,
                   float* out, size_t out_stride);

/// A row or a column of a channels-last image, by its distance in floats.
struct LineTap {
  size_t offset;
  float weight;
};

/// out[c] = the sum over every row and column of their weights times that pixel's channel c.
void blend_pixels(const float* image, const LineTap* rows, size_t row_count, const LineTap* columns,
                  size_t column_count, size_t channels, float* out);

}  // namespace lanewise::kernels

#pragma once

#include <cstdint>

#include "base/static_array.h"
#include "base/tensor.h"

namespace lanewise {

/// How a picture becomes a model's input.
struct PixelConversion {
  /// One axis of the output, and the stretch of the picture that it shows, in pixels.
  struct Axis {
    int64_t size = 0;
    double start = 0;
    double length = 0;
  };

  Axis x;
  Axis y;
  /// float32, uint8 or int8.
  ElementType type = ElementType::kFloat32;
  bool channels_first = false;
  /// 1 or 3.
  int channels = 3;
  /// Output channel c is `weights[c][0] * red + weights[c][1] * green + weights[c][2] * blue + weights[c][3]`.
  StaticArray<StaticArray<float, 4>, 3> weights;
  /// The red, green and blue of what lies beyond the picture.
  StaticArray<float, 3> fill;
  /// Whether a pixel of a shrunk picture averages all that it covers, under a triangle that is twice as wide.
  bool antialias = false;
};

/// Resamples `pixels` bilinearly, with pixel centres at halves, and converts them in the same pass. `pixels` is uint8
/// [height, width, channels] and owns its data; its channels are grey, grey and alpha, RGB or RGBA. Alpha is ignored.
Tensor pixels_to_tensor(const Tensor& pixels, const PixelConversion& conversion);

}  // namespace lanewise

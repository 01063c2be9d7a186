#include "backends/simd/pixels.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.h"
#include "kernels/pixels.h"

namespace lanewise {
namespace {

using kernels::PixelTap;

constexpr int64_t kMaxSide = 1 << 16;

std::vector<PixelTap> make_taps(const PixelConversion::Axis& axis, int64_t source_size, int64_t stride) {
  if (axis.size < 1 || axis.size > kMaxSide) {
    fail(ErrorCode::kInvalidArgument, "the tensor's width and height must be from 1 to ", kMaxSide, ", not ", axis.size,
         ".");
  }
  std::vector<PixelTap> taps(static_cast<size_t>(axis.size));
  const auto extent = static_cast<double>(source_size);
  const double step = axis.length / static_cast<double>(axis.size);
  for (size_t index = 0; index < taps.size(); ++index) {
    const double centre = axis.start + (static_cast<double>(index) + 0.5) * step;
    const bool inside = centre >= 0 && centre <= extent;
    if (!inside) continue;
    const double position = std::clamp(centre - 0.5, 0.0, extent - 1);
    const auto first = static_cast<int64_t>(position);
    const auto fraction = static_cast<float>(position - std::floor(position));
    taps[index] = {static_cast<uint32_t>(first * stride),
                   static_cast<uint32_t>(std::min(first + 1, source_size - 1) * stride), 1 - fraction, fraction};
  }
  return taps;
}

kernels::PixelTransform make_transform(const PixelConversion& conversion, bool grey_source) {
  const bool is_signed = conversion.type == ElementType::kInt8;
  const auto plane = static_cast<size_t>(conversion.x.size * conversion.y.size);
  kernels::PixelTransform transform{
      .low = is_signed ? -128.0F : 0.0F,
      .high = is_signed ? 127.0F : 255.0F,
      .channels = conversion.channels,
      .pixel_stride = conversion.channels_first ? 1 : static_cast<size_t>(conversion.channels),
      .channel_stride = conversion.channels_first ? plane : 1,
  };
  for (size_t channel = 0; channel < 3; ++channel) {
    for (size_t colour = 0; colour < 3; ++colour) {
      transform.mix[grey_source ? 0 : colour][channel] += conversion.weights[channel][colour];
    }
    transform.bias[channel] = conversion.weights[channel][3];
  }
  return transform;
}

}  // namespace

Tensor pixels_to_tensor(const Tensor& pixels, const PixelConversion& conversion) {
  const Shape& source = pixels.shape;
  if (pixels.type != ElementType::kUint8 || pixels.rank() != 3 || pixels.count() == 0 || source[2] > 4) {
    fail(ErrorCode::kInvalidArgument, "pixels must be uint8 [height, width, 1 to 4], not ", pixels.type, " ", source,
         ".");
  }
  const ElementType type = conversion.type;
  if (type != ElementType::kFloat32 && type != ElementType::kUint8 && type != ElementType::kInt8) {
    fail(ErrorCode::kInvalidArgument, "pixels can become float32, uint8 or int8, not ", type, ".");
  }
  const int64_t channels = conversion.channels;
  if (channels != 1 && channels != 3) {
    fail(ErrorCode::kInvalidArgument, "pixels can become 1 channel or 3, not ", channels, ".");
  }
  const std::vector<PixelTap> rows = make_taps(conversion.y, source[0], source[1] * source[2]);
  const std::vector<PixelTap> columns = make_taps(conversion.x, source[1], source[2]);
  const int64_t height = conversion.y.size;
  const int64_t width = conversion.x.size;
  Tensor result = Tensor::allocate(
      type, conversion.channels_first ? Shape{1, channels, height, width} : Shape{1, height, width, channels});
  const kernels::PixelTransform transform = make_transform(conversion, source[2] < 3);

  const auto* bytes = pixels.as<const uint8_t>();
  size_t offset = 0;
  for (const PixelTap& row : rows) {
    if (type == ElementType::kFloat32) {
      kernels::convert_pixel_row(bytes, row, columns, transform, result.as<float>() + offset);
    } else {
      kernels::convert_pixel_row(bytes, row, columns, transform, result.as<uint8_t>() + offset);
    }
    offset += columns.size() * transform.pixel_stride;
  }
  return result;
}

}  // namespace lanewise

#include "backends/simd/pixels.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/error.h"
#include "kernels/pixels.h"

namespace lanewise {
namespace {

using kernels::PixelTap;
using kernels::PixelWindow;

constexpr int64_t kMaxSide = 1 << 16;

/// The output's rows or columns whose centres lie on the picture. They are consecutive.
struct Coverage {
  size_t first = 0;
  std::vector<double> centres;
  /// The source's pixels for each of them, and in all.
  double step = 0;
  int64_t source_size = 0;
};

Coverage cover(const PixelConversion::Axis& axis, int64_t source_size) {
  if (axis.size < 1 || axis.size > kMaxSide) {
    fail(ErrorCode::kInvalidArgument, "the tensor's width and height must be from 1 to ", kMaxSide, ", not ", axis.size,
         ".");
  }
  Coverage coverage{.step = axis.length / static_cast<double>(axis.size), .source_size = source_size};
  for (size_t index = 0; index < static_cast<size_t>(axis.size); ++index) {
    const double centre = axis.start + (static_cast<double>(index) + 0.5) * coverage.step;
    const bool inside = centre >= 0 && centre <= static_cast<double>(source_size);
    if (!inside) continue;
    if (coverage.centres.empty()) coverage.first = index;
    coverage.centres.push_back(centre);
  }
  return coverage;
}

std::vector<PixelTap> make_taps(const Coverage& coverage, int64_t stride) {
  std::vector<PixelTap> taps;
  const int64_t last = coverage.source_size - 1;
  for (const double centre : coverage.centres) {
    const double position = std::clamp(centre - 0.5, 0.0, static_cast<double>(last));
    const auto first = static_cast<int64_t>(position);
    const auto fraction = static_cast<float>(position - std::floor(position));
    taps.push_back({static_cast<uint32_t>(first * stride), static_cast<uint32_t>(std::min(first + 1, last) * stride),
                    1 - fraction, fraction});
  }
  return taps;
}

struct Windows {
  std::vector<PixelWindow> windows;
  std::vector<float> weights;
};

/// Each is a triangle that reaches to its neighbours' centres, cut off at the picture's edges and scaled to a sum of 1.
Windows make_windows(const Coverage& coverage, int64_t stride) {
  Windows made;
  const auto extent = static_cast<double>(coverage.source_size);
  const double reach = std::max(coverage.step, 1.0);
  for (const double centre : coverage.centres) {
    const auto first = static_cast<int64_t>(std::clamp(centre - reach + 0.5, 0.0, extent - 1));
    const auto end = std::max(static_cast<int64_t>(std::min(centre + reach + 0.5, extent)), first + 1);
    const auto height_at = [&](int64_t i) { return 1 - std::abs(static_cast<double>(i) + 0.5 - centre) / reach; };
    double sum = 0;
    for (int64_t i = first; i < end; ++i) sum += height_at(i);
    for (int64_t i = first; i < end; ++i) made.weights.push_back(static_cast<float>(height_at(i) / sum));
    made.windows.push_back({static_cast<uint32_t>(first * stride), static_cast<uint32_t>(end - first), nullptr});
  }
  const float* weights = made.weights.data();
  for (PixelWindow& window : made.windows) window.weights = std::exchange(weights, weights + window.count);
  return made;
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

/// Writes the fill colour all over, as the average of a picture of one pixel.
template <class T>
void fill(const PixelConversion& conversion, T* out) {
  const kernels::PixelTransform transform = make_transform(conversion, false);
  const float colour[] = {conversion.fill[0], conversion.fill[1], conversion.fill[2], 0};
  const float whole = 1;
  const std::vector<PixelWindow> columns(static_cast<size_t>(conversion.x.size), {0, 1, &whole});
  for (int64_t row = 0; row < conversion.y.size; ++row, out += columns.size() * transform.pixel_stride) {
    kernels::convert_averaged_row(colour, 3, columns, transform, out);
  }
}

template <class T>
void convert(const Tensor& pixels, const PixelConversion& conversion, const Coverage& x, const Coverage& y, T* out) {
  if (std::ssize(x.centres) < conversion.x.size || std::ssize(y.centres) < conversion.y.size) fill(conversion, out);
  if (x.centres.empty()) return;
  const int64_t channels = pixels.shape[2];
  const int64_t stride = pixels.shape[1] * channels;
  const kernels::PixelTransform transform = make_transform(conversion, channels < 3);
  const size_t out_stride = static_cast<size_t>(conversion.x.size) * transform.pixel_stride;
  size_t offset = y.first * out_stride + x.first * transform.pixel_stride;
  const auto* bytes = pixels.as<const uint8_t>();
  if (!conversion.antialias || (x.step <= 1 && y.step <= 1)) {
    const std::vector<PixelTap> columns = make_taps(x, channels);
    for (const PixelTap& row : make_taps(y, stride)) {
      kernels::convert_pixel_row(bytes, row, columns, transform, out + offset);
      offset += out_stride;
    }
    return;
  }
  const Windows rows = make_windows(y, stride);
  const Windows columns = make_windows(x, channels);
  const size_t begin = columns.windows.front().offset;
  const size_t end = columns.windows.back().offset + columns.windows.back().count * static_cast<size_t>(channels);
  std::vector<float> sums(end + 16);
  for (const PixelWindow& row : rows.windows) {
    kernels::average_pixel_rows(bytes + begin, static_cast<size_t>(stride), row, end - begin, &sums[begin]);
    kernels::convert_averaged_row(sums.data(), static_cast<size_t>(channels), columns.windows, transform, out + offset);
    offset += out_stride;
  }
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
  if (conversion.x.length < 0 || conversion.y.length < 0) {
    fail(ErrorCode::kInvalidArgument, "a region's width and height cannot be negative.");
  }
  const Coverage y = cover(conversion.y, source[0]);
  const Coverage x = cover(conversion.x, source[1]);
  const int64_t height = conversion.y.size;
  const int64_t width = conversion.x.size;
  Tensor result = Tensor::allocate(
      type, conversion.channels_first ? Shape{1, channels, height, width} : Shape{1, height, width, channels});
  if (type == ElementType::kFloat32) {
    convert(pixels, conversion, x, y, result.as<float>());
  } else {
    convert(pixels, conversion, x, y, result.as<uint8_t>());
  }
  return result;
}

}  // namespace lanewise

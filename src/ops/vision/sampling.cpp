// Operators that read a channels-first image between its pixels: GridSample, RoiAlign and DeformConv.

#include "ops/vision/sampling.h"

#include <algorithm>
#include <cmath>

#include "base/interrupt.h"
#include "ops/elements.h"
#include "ops/shape_rules.h"
#include "ops/vision/ops.h"
#include "ops/window.h"

namespace lanewise {
namespace {

/// The pixels of one plane that a point is made of, and their weights. The same for every channel.
class Sample {
 public:
  Sample(ResizeFilter filter, GridBorder border, bool align_corners = false)
      : filter_(filter), border_(border), margin_(align_corners ? 0 : 0.5F) {}

  void start() { taps_.assign(1, {0, 1}); }

  /// Takes the point's coordinate along the next axis, outermost first.
  void add_axis(float coordinate, int64_t size) {
    // Anything farther out is as good as infinitely far, and this also catches NaN.
    constexpr float kFar = 0x1p30F;
    coordinate = coordinate > -kFar ? std::min(coordinate, kFar) : -kFar;
    if (filter_ != ResizeFilter::kCubic) coordinate = within_border(coordinate, size);
    const int counts[] = {1, 2, 4};
    const int count = counts[static_cast<size_t>(filter_)];
    const float first = count == 1 ? std::nearbyint(coordinate) : std::floor(coordinate) - (count == 4 ? 1.0F : 0.0F);
    earlier_.swap(taps_);
    taps_.clear();
    for (const Tap& outer : earlier_) {
      for (int i = 0; i < count; ++i) {
        const float position = first + static_cast<float>(i);
        const auto pixel = static_cast<int64_t>(within_border(position, size));
        if (pixel < 0 || pixel >= size) continue;
        taps_.push_back(
            {static_cast<size_t>(outer.pixel * size + pixel), outer.weight * weight(position - coordinate)});
      }
    }
  }

  void set_point(float y, float x, const Shape& image) {
    start();
    add_axis(y, image[2]);
    add_axis(x, image[3]);
  }

  float sum(const float* plane) const {
    count_steps(std::ssize(taps_));
    float total = 0;
    for (const Tap& tap : taps_) total += tap.weight * plane[tap.pixel];
    return total;
  }

  /// The largest of the weighted pixels, which is what RoiAlign's `max` mode takes.
  float largest_term(const float* plane) const {
    float largest = taps_.size() == 4 ? -INFINITY : 0;
    for (const Tap& tap : taps_) largest = std::max(largest, tap.weight * plane[tap.pixel]);
    return largest;
  }

 private:
  struct Tap {
    size_t pixel;
    float weight;
  };

  float within_border(float coordinate, int64_t size) const {
    if (border_ == GridBorder::kZeros) return coordinate;
    const float last = std::max(static_cast<float>(size - 1), 0.0F);
    const double span = last + 2 * margin_;
    if (border_ == GridBorder::kReflect && span > 0 && (coordinate < 0 || coordinate > last)) {
      const double phase = std::fmod(std::fabs(double{coordinate} + margin_), 2 * span);
      coordinate = static_cast<float>(std::min(phase, 2 * span - phase) - margin_);
    }
    return std::clamp(coordinate, 0.0F, last);
  }

  float weight(float offset) const {
    constexpr float kA = -0.75F;
    const float distance = std::fabs(offset);
    if (filter_ != ResizeFilter::kCubic) return filter_ == ResizeFilter::kNearest ? 1 : 1 - distance;
    if (distance <= 1) return ((kA + 2) * distance - (kA + 3)) * distance * distance + 1;
    return kA * (((distance - 5) * distance + 8) * distance - 4);
  }

  ResizeFilter filter_;
  GridBorder border_;
  float margin_;
  std::vector<Tap> taps_;
  std::vector<Tap> earlier_;
};

/// The elements of one channel of one image.
const float* plane_of(const Tensor& images, int64_t image, int64_t channel) {
  return images.as<float>() + (image * images.shape[1] + channel) * images.shape.count(2, images.rank());
}

Sample grid_sample_of(const Attributes& attributes) {
  return {attributes[attr::grid_filter], attributes[attr::padding_mode], attributes[attr::align_corners]};
}

void sketch_grid_sample(const Sketch& sketch) {
  expect_type(sketch, {0, 1}, ElementType::kFloat32);
  grid_sample_of(sketch.attributes());
  sketch_with_rank(sketch, std::max(sketch.input(0).rank(), sketch.input(1).rank()));
}

void infer_grid_sample(const OpCall& call) {
  const Shape& input = call.input(0).shape;
  const Shape& grid = call.input(1).shape;
  expect_min_rank(input, 3, "the input");
  Shape expected = Shape::filled(input.rank(), kUnknownDim);
  expected[0] = input[0];
  expected.back() = input.rank() - 2;
  expect_dims(grid, expected, "the grid");
  call.output().shape = input.slice(0, 2);
  call.output().shape.append(grid.slice(1, grid.rank() - 1));
}

void evaluate_grid_sample(const OpCall& call) {
  const Tensor& input = call.input(0);
  const Tensor& output = call.output();
  const int axes = input.rank() - 2;
  const int64_t points = output.shape.count(2, output.rank());
  const int64_t plane_size = input.shape.count(2, input.rank());
  const bool align_corners = call.attributes()[attr::align_corners];
  Sample sample = grid_sample_of(call.attributes());
  const auto* grid = call.input(1).as<float>();
  for (int64_t image = 0; image < input.shape[0]; ++image) {
    for (int64_t point = 0; point < points; ++point, grid += axes) {
      sample.start();
      for (int axis = 0; axis < axes; ++axis) {
        // The grid lists the innermost axis first, and runs from -1 to 1.
        const float place = grid[axes - 1 - axis] + 1;
        const auto size = static_cast<float>(input.shape[2 + axis]);
        sample.add_axis(align_corners ? place / 2 * (size - 1) : (place * size - 1) / 2, input.shape[2 + axis]);
      }
      for (int64_t plane = image * input.shape[1]; plane < (image + 1) * input.shape[1]; ++plane) {
        output.as<float>()[plane * points + point] = sample.sum(input.as<float>() + plane * plane_size);
      }
    }
  }
}

void sketch_roi_align(const Sketch& sketch) {
  expect_type(sketch, {0, 1}, ElementType::kFloat32);
  sketch_with_rank(sketch, 4);
}

void infer_roi_align(const OpCall& call) {
  const Shape& input = call.input(0).shape;
  const Shape& regions = call.input(1).shape;
  expect_rank(input, 4, "the input");
  expect_dims(regions, {kUnknownDim, 4}, "the region tensor");
  expect_count(&call.input(2), regions[0], "the list of batch indices");
  call.output().shape = {regions[0], input[1], positive_attribute(call.attributes(), attr::output_height),
                         positive_attribute(call.attributes(), attr::output_width)};
}

void evaluate_roi_align(const OpCall& call) {
  const Tensor& input = call.input(0);
  const Shape& shape = call.output().shape;
  const int64_t bins = shape[2] * shape[3];
  const bool takes_largest = call.attributes()[attr::roi_pooling] == RoiPooling::kMax;
  Sample sample(ResizeFilter::kLinear, GridBorder::kRepeat);
  std::fill_n(call.output().as<float>(), call.output().count(), 0.0F);
  for (int64_t region = 0; region < shape[0]; ++region) {
    const float* corners = call.input(1).as<float>() + 4 * region;
    const RegionAxis rows = RegionAxis::of(call.attributes(), corners + 1, shape[2]);
    const RegionAxis columns = RegionAxis::of(call.attributes(), corners, shape[3]);
    const size_t image = resolve_index(call.input(2).int_at(static_cast<size_t>(region)), input.shape[0]);
    const float* first_plane = plane_of(input, static_cast<int64_t>(image), 0);
    const int points = rows.samples * columns.samples;
    for (int64_t bin = 0; bin < bins; ++bin) {
      for (int point = 0; point < points; ++point) {
        const float y = rows.point(bin / shape[3], point / columns.samples);
        const float x = columns.point(bin % shape[3], point % columns.samples);
        const bool inside = RegionAxis::is_near(y, input.shape[2]) && RegionAxis::is_near(x, input.shape[3]);
        count_steps(shape[1]);
        sample.set_point(y, x, input.shape);
        for (int64_t channel = 0; channel < shape[1]; ++channel) {
          const float* plane = first_plane + channel * input.shape[2] * input.shape[3];
          float& result = call.output().as<float>()[(region * shape[1] + channel) * bins + bin];
          if (takes_largest) {
            result = std::max(point == 0 ? -INFINITY : result, inside ? sample.largest_term(plane) : 0);
          } else if (inside) {
            result += sample.sum(plane) / static_cast<float>(points);
          }
        }
      }
    }
  }
}

Window deformed_window(const OpCall& call) {
  const Shape& weights = call.input(1).shape;
  return resolve_window(call.attributes(), channels_last(call.input(0).shape), weights.slice(2, weights.rank()));
}

void sketch_deform_conv(const Sketch& sketch) {
  expect_type(sketch, {0, 1, 2, 3, 4}, ElementType::kFloat32);
  if (sketch.input(1).is_static()) sketch_with_rank(sketch, sketch.input(1).rank());
}

void infer_deform_conv(const OpCall& call) {
  const Shape& input = call.input(0).shape;
  const Shape& weights = call.input(1).shape;
  expect_min_rank(weights, 3, "the weight tensor");
  const Window window = deformed_window(call);
  const int64_t groups = positive_attribute(call.attributes(), attr::group);
  const int64_t offset_groups = positive_attribute(call.attributes(), attr::offset_group);
  if (!dims_agree(input[1], weights[1] * groups) || weights[0] % groups != 0 ||
      weights[1] * groups % offset_groups != 0) {
    fail(ErrorCode::kShapeMismatch, "the input ", input, " and the weights ", weights, " do not fit ", groups,
         " groups and ", offset_groups, " offset groups");
  }
  Shape shape{input[0], dim_product(offset_groups, window.kernel.count())};
  shape.append(window.output);
  expect_dims(call.optional(4), shape, "the mask");
  shape[1] = dim_product(shape[1], window.kernel.rank());
  expect_dims(&call.input(2), shape, "the offset tensor");
  expect_count(call.optional(3), weights[0], "the bias");
  shape[1] = weights[0];
  call.output().shape = shape;
}

/// Sets `patch`, which is [channels, taps], to what the displaced taps of one output pixel read.
void read_deformed_patch(const OpCall& call, const Window& window, int64_t image, const Shape& position, int64_t pixel,
                         float* patch) {
  const Tensor& input = call.input(0);
  const int axes = position.rank();
  const int64_t taps = window.kernel.count();
  const int64_t groups = call.attributes()[attr::offset_group];
  const int64_t group_channels = input.shape[1] / groups;
  Sample sample(ResizeFilter::kLinear, GridBorder::kZeros);
  Shape tap = Shape::filled(axes, 0);
  for (int64_t point = 0; point < groups * taps; ++point, next_index(tap, window.kernel)) {
    sample.start();
    for (int axis = 0; axis < axes; ++axis) {
      const int64_t place =
          position[axis] * window.strides[axis] - window.pads_begin[axis] + tap[axis] * window.dilations[axis];
      sample.add_axis(static_cast<float>(place) + plane_of(call.input(2), image, point * axes + axis)[pixel],
                      window.input[axis]);
    }
    const float factor = call.optional(4) ? plane_of(call.input(4), image, point)[pixel] : 1;
    const int64_t first = point / taps * group_channels;
    for (int64_t channel = first; channel < first + group_channels; ++channel) {
      patch[channel * taps + point % taps] = factor * sample.sum(plane_of(input, image, channel));
    }
  }
}

void evaluate_deform_conv(const OpCall& call) {
  const Window window = deformed_window(call);
  const Tensor& weights = call.input(1);
  const Shape& shape = call.output().shape;
  const int64_t groups = call.attributes()[attr::group];
  const int64_t depth = weights.shape.count(1, weights.rank());
  const int64_t pixels = window.output.count();
  const Scratch<float> patch(groups * depth);
  Shape position = Shape::filled(window.output.rank(), 0);
  for (int64_t image = 0; image < shape[0]; ++image) {
    for (int64_t pixel = 0; pixel < pixels; ++pixel, next_index(position, window.output)) {
      read_deformed_patch(call, window, image, position, pixel, patch.data());
      for (int64_t channel = 0; channel < shape[1]; ++channel) {
        const float* group_patch = patch.data() + channel / (shape[1] / groups) * depth;
        call.output().as<float>()[(image * shape[1] + channel) * pixels + pixel] =
            dot(group_patch, weights.as<float>() + channel * depth, static_cast<size_t>(depth)) +
            (call.optional(3) ? call.input(3).as<float>()[channel] : 0);
      }
    }
  }
}

constexpr OpDef kOps[] = {
    {ops::GridSample, 2, 2, 1, sketch_grid_sample, infer_grid_sample, evaluate_grid_sample},
    {ops::RoiAlign, 3, 3, 1, sketch_roi_align, infer_roi_align, evaluate_roi_align},
    {ops::DeformConv, 3, 5, 1, sketch_deform_conv, infer_deform_conv, evaluate_deform_conv},
};

}  // namespace

RegionAxis RegionAxis::of(const Attributes& attributes, const float* ends, int64_t bins) {
  const bool centred = attributes[attr::roi_mapping] == RoiMapping::kHalfPixel;
  const auto scale = static_cast<float>(attributes[attr::spatial_scale]);
  const float extent = ends[2] * scale - ends[0] * scale;
  const float bin_size = (centred ? extent : std::max(extent, 1.0F)) / static_cast<float>(bins);
  const double asked = attributes[attr::sampling_ratio];
  const double samples = asked > 0 ? asked : std::ceil(bin_size);
  if (!(samples <= kMaxSamples)) {
    fail(ErrorCode::kInvalidValue, "the region from ", ends[0], " to ", ends[2], " needs ", samples,
         " samples across each bin, but the limit is ", kMaxSamples);
  }
  return {ends[0] * scale - (centred ? 0.5F : 0), bin_size, static_cast<int>(std::max(samples, 0.0))};
}

std::span<const OpDef> sampling_ops() { return kOps; }

}  // namespace lanewise

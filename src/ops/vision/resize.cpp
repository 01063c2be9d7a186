// Resize, one axis after another. Coordinates are computed in float32, as the frameworks do: it decides which
// pixel is the nearest when two are equally near.

#include "ops/vision/resize.h"

#include <algorithm>
#include <cmath>

#include "base/interrupt.h"
#include "ops/shape_rules.h"
#include "ops/strided.h"
#include "ops/vision/ops.h"

namespace lanewise {
namespace {

struct AxisResize {
  int64_t input = 0;
  int64_t output = 0;
  float scale = 1;
  /// The part of the axis that `kCrop` samples.
  float start = 0;
  float end = 1;

  bool changes() const { return input != output || scale != 1 || start != 0 || end != 1; }
};

const Tensor* given(const OpCall& call, size_t index) {
  const Tensor* tensor = call.optional(index);
  return tensor && tensor->count() > 0 ? tensor : nullptr;
}

class Resize {
 public:
  explicit Resize(const OpCall& call);
  ResizeFilter filter() const { return filter_; }
  const AxisResize& axis(int index) const { return axes_[index]; }
  AxisSampling sampling(int index) const;

 private:
  void read_sizes(const Shape& listed, const Shape& sizes);
  float coordinate(const AxisResize& axis, int64_t position) const;
  float nearest(float coordinate) const;
  float weight(float distance) const;

  const Attributes& attributes_;
  ResizeFilter filter_;
  ResizeMapping mapping_;
  NearestRounding nearest_;
  bool multiplies_by_step_;
  float cubic_a_;
  AxisResize axes_[limits::kMaxRank];
};

void set_scaled_output(AxisResize& axis, float rounding) {
  if (axis.input == kUnknownDim) return;
  const float size = std::floor(axis.scale * static_cast<float>(axis.input) + rounding);
  if (!(axis.scale > 0 && size < 0x1p31F)) {
    fail(ErrorCode::kInvalidValue, "an axis of size ", axis.input, " cannot be scaled by ", axis.scale);
  }
  if (axis.scale != 1) axis.output = static_cast<int64_t>(size);
}

Resize::Resize(const OpCall& call)
    : attributes_(call.attributes()),
      filter_(attributes_[attr::resize_filter]),
      mapping_(attributes_[attr::resize_mapping]),
      nearest_(attributes_[attr::nearest_mode]),
      multiplies_by_step_(attributes_[attr::multiply_by_step]),
      cubic_a_(static_cast<float>(attributes_[attr::cubic_coeff_a])) {
  const Shape& input = call.input(0).shape;
  for (int i = 0; i < input.rank(); ++i) axes_[i] = {input[i], input[i]};
  Shape listed = resolve_axes(Shape(attributes_[attr::axes]), input.rank());
  if (listed.rank() == 0) listed = first_axes(input.rank());

  if (const Tensor* sizes = given(call, 3)) {
    expect_count(sizes, listed.rank(), "the list of sizes");
    read_sizes(listed, sizes_of(*sizes));
  } else {
    const Tensor& scales = call.input(2);
    expect_count(&scales, listed.rank(), "the list of scales");
    for (int i = 0; i < listed.rank(); ++i) {
      axes_[listed[i]].scale = static_cast<float>(scales.real_at(i));
      set_scaled_output(axes_[listed[i]], 0);
    }
  }

  const Tensor* roi = mapping_ == ResizeMapping::kCrop ? given(call, 1) : nullptr;
  expect_count(roi, int64_t{2} * listed.rank(), "the region");
  for (int i = 0; roi && i < listed.rank(); ++i) {
    axes_[listed[i]].start = static_cast<float>(roi->real_at(i));
    axes_[listed[i]].end = static_cast<float>(roi->real_at(listed.rank() + i));
  }
}

void Resize::read_sizes(const Shape& listed, const Shape& sizes) {
  const auto policy = attributes_[attr::keep_aspect_ratio_policy];
  float shared_scale = policy == AspectPolicy::kNotLarger ? INFINITY : 0;
  bool known = true;
  for (int i = 0; i < listed.rank(); ++i) {
    AxisResize& axis = axes_[listed[i]];
    if (axis.input == 0 && sizes[i] > 0)
      fail(ErrorCode::kShapeMismatch, "an empty axis cannot be resized to ", sizes[i]);
    known &= axis.input != kUnknownDim;
    axis.output = sizes[i];
    if (axis.input > 0) axis.scale = static_cast<float>(axis.output) / static_cast<float>(axis.input);
    if ((axis.scale < shared_scale) == (policy == AspectPolicy::kNotLarger)) shared_scale = axis.scale;
  }
  if (policy == AspectPolicy::kStretch) return;
  for (const int64_t index : listed) {
    AxisResize& axis = axes_[index];
    axis.scale = shared_scale;
    axis.output = known ? axis.input : kUnknownDim;
    if (known) set_scaled_output(axis, 0.5F);
  }
}

float Resize::coordinate(const AxisResize& axis, int64_t position) const {
  const auto x = static_cast<float>(position);
  const auto input = static_cast<float>(axis.input);
  const auto output = static_cast<float>(axis.output);
  const auto unscaled = [&](float value) {
    return multiplies_by_step_ ? value * (input / output) : value / axis.scale;
  };
  switch (mapping_) {
    case ResizeMapping::kHalfPixel:
      return unscaled(x + 0.5F) - 0.5F;
    case ResizeMapping::kSymmetric:
      return input / 2 * (1 - output / (axis.scale * input)) + unscaled(x + 0.5F) - 0.5F;
    case ResizeMapping::kPytorch:
      return output > 1 ? unscaled(x + 0.5F) - 0.5F : 0;
    case ResizeMapping::kAlignCorners:
      if (output == 1) return 0;
      return multiplies_by_step_ ? x * ((input - 1) / (output - 1)) : x * (input - 1) / (output - 1);
    case ResizeMapping::kAsymmetric:
      return unscaled(x);
    case ResizeMapping::kPixelCentre:
      return unscaled(x + 0.5F);
    case ResizeMapping::kCrop:
      break;
  }
  if (output == 1) return (axis.start + axis.end) / 2 * (input - 1);
  return axis.start * (input - 1) + x * (axis.end - axis.start) * (input - 1) / (output - 1);
}

float Resize::nearest(float coordinate) const {
  const float below = std::floor(coordinate);
  const float fraction = coordinate - below;
  // Dividing by a rounded scale can miss a tie, so one this near counts, as in ONNX Runtime.
  const float slack = multiplies_by_step_ ? 0 : 1e-6F;
  const bool rounds_up[] = {fraction > 0.5F + slack, fraction >= 0.5F - slack, false, fraction > 0};
  return rounds_up[static_cast<size_t>(nearest_)] ? below + 1 : below;
}

float Resize::weight(float distance) const {
  if (filter_ == ResizeFilter::kLinear) return std::max(1 - distance, 0.0F);
  if (distance <= 1) return ((cubic_a_ + 2) * distance - (cubic_a_ + 3)) * distance * distance + 1;
  return distance < 2 ? cubic_a_ * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

AxisSampling Resize::sampling(int index) const {
  const AxisResize& axis = axes_[index];
  AxisSampling sampling;
  if (axis.output == 0) return sampling;
  const bool filters = axis.changes() && filter_ != ResizeFilter::kNearest;
  // To shrink without aliasing, the filter is stretched over all the inputs that one output stands for.
  const float sharpness = attributes_[attr::antialias] ? std::min(axis.scale, 1.0F) : 1;
  const auto radius =
      static_cast<int64_t>(filters ? std::ceil((filter_ == ResizeFilter::kCubic ? 2.0F : 1.0F) / sharpness) : 0);
  const int64_t taps = std::max<int64_t>(2 * radius, 1);
  checked_byte_size(ElementType::kFloat64, {axis.output, taps});
  sampling.taps = static_cast<int>(taps);
  sampling.indices.resize(static_cast<size_t>(axis.output * taps));
  sampling.weights.resize(sampling.indices.size(), 1);
  const bool excludes_outside = attributes_[attr::exclude_outside];
  const int64_t last = axis.input - 1;

  for (int64_t position = 0; position < axis.output; ++position) {
    count_steps(taps);
    int32_t* indices = sampling.indices.data() + position * taps;
    float* weights = sampling.weights.data() + position * taps;
    if (!axis.changes()) {
      *indices = static_cast<int32_t>(position);
      continue;
    }
    float centre = coordinate(axis, position);
    if (mapping_ == ResizeMapping::kCrop && !(centre >= 0 && centre <= static_cast<float>(last))) {
      sampling.outside.resize(static_cast<size_t>(axis.output));
      sampling.outside[static_cast<size_t>(position)] = 1;
      centre = 0;
    }
    if (!filters) {
      *indices = static_cast<int32_t>(std::clamp<int64_t>(static_cast<int64_t>(nearest(centre)), 0, last));
      continue;
    }
    float sum = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t source = static_cast<int64_t>(std::floor(centre)) - radius + 1 + tap;
      indices[tap] = static_cast<int32_t>(std::clamp<int64_t>(source, 0, last));
      const bool counts = !excludes_outside || indices[tap] == source;
      weights[tap] = counts ? weight(std::fabs(static_cast<float>(source) - centre) * sharpness) : 0;
      sum += weights[tap];
    }
    for (int64_t tap = 0; tap < taps && sum != 0; ++tap) weights[tap] /= sum;
  }
  return sampling;
}

void sketch_resize(const Sketch& sketch) {
  std::optional<Shape> shape = sketch.input(0).shape;
  if (try_sketch_by_infer(sketch) || !shape) return;
  const Shape listed(sketch.attributes()[attr::axes]);
  for (const int64_t axis : listed.rank() > 0 ? listed : first_axes(shape->rank())) {
    (*shape)[resolve_axis(axis, shape->rank())] = kUnknownDim;
  }
  sketch.output().shape = shape;
}

void infer_resize(const OpCall& call) {
  const Resize resize(call);
  Shape shape = call.input(0).shape;
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = resize.axis(axis).output;
  call.output().shape = shape;
}

/// `to` starts as zeros.
void filter_axis(const Tensor& from, int axis, const AxisSampling& sampling, const Tensor& to) {
  const Lines lines(from.shape, axis);
  auto* target = to.as<float>();
  for (size_t outer = 0; outer < lines.outer; ++outer) {
    for (size_t first = 0; first < sampling.indices.size(); first += sampling.taps, target += lines.inner) {
      count_steps(int64_t{sampling.taps} * static_cast<int64_t>(lines.inner));
      for (size_t tap = first; tap < first + sampling.taps; ++tap) {
        const float* source = from.as<float>() + (outer * lines.length + sampling.indices[tap]) * lines.inner;
        const float weight = sampling.weights[tap];
        for (size_t i = 0; i < lines.inner; ++i) target[i] += weight * source[i];
      }
    }
  }
}

void round_into_range(const Tensor& reals, ElementType type) {
  const float values = std::ldexp(1.0F, static_cast<int>(8 * size_of(type)));
  const float lowest = is_unsigned(type) ? 0 : -values / 2;
  const float highest = std::floor(std::nextafter(lowest + values, 0.0F));
  for (float& value : std::span(reals.as<float>(), reals.count())) {
    value = std::clamp(std::nearbyint(value), lowest, highest);
  }
}

void extrapolate(const OpCall& call, int axis, std::span<const uint8_t> outside) {
  const Tensor& output = call.output();
  const Tensor value = Tensor::filled(output.type, {}, call.attributes()[attr::extrapolation_value]);
  const Shape strides = output.shape.strides();
  Shape box = output.shape;
  box[axis] = 1;
  for (int64_t position = 0; position < std::ssize(outside); ++position) {
    if (outside[static_cast<size_t>(position)] == 0) continue;
    copy_strided({value, Shape::filled(box.rank(), 0)}, {output, strides, position * strides[axis]}, box);
  }
}

void evaluate_resize(const OpCall& call) {
  const Resize resize(call);
  const Tensor& output = call.output();
  const bool filters = resize.filter() != ResizeFilter::kNearest;
  Tensor current = filters ? converted(call.input(0), ElementType::kFloat32) : call.input(0);
  std::vector<uint8_t> outside[limits::kMaxRank];
  // Axes that shrink go first, so that no step is larger than both the input and the output.
  for (const bool shrinking : {true, false}) {
    for (int axis = output.rank() - 1; axis >= 0; --axis) {
      const AxisResize& sizes = resize.axis(axis);
      if (!sizes.changes() || (sizes.output < sizes.input) != shrinking) continue;
      AxisSampling sampling = resize.sampling(axis);
      Shape shape = current.shape;
      shape[axis] = sizes.output;
      const Tensor next = Tensor::zeros(current.type, shape);
      if (filters) {
        filter_axis(current, axis, sampling, next);
      } else {
        take_slices(current, axis, sampling.indices, next);
      }
      current = next;
      outside[axis] = std::move(sampling.outside);
    }
  }
  if (filters && is_integer(output.type)) round_into_range(current, output.type);
  convert_elements(current, output);
  for (int axis = 0; axis < output.rank(); ++axis) {
    if (!outside[axis].empty()) extrapolate(call, axis, outside[axis]);
  }
}

constexpr OpDef kOps[] = {
    {.type = ops::Resize,
     .max_inputs = 4,
     .sketch = sketch_resize,
     .infer = infer_resize,
     .evaluate = evaluate_resize,
     .value_inputs = 0b1110},
};

}  // namespace

AxisSampling resize_sampling(const OpCall& call, int axis) { return Resize(call).sampling(axis); }

std::span<const OpDef> resize_ops() { return kOps; }

}  // namespace lanewise

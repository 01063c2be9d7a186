#include "ops/quantized/pooling.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/interrupt.h"
#include "ops/quantized/ops.h"
#include "ops/registry.h"
#include "ops/standard/reduce.h"
#include "ops/window.h"
#include "quant/per_axis_iterator.h"

namespace lanewise {
namespace {

constexpr int32_t kWholePixel = 1024;

void sketch_pooling(const Sketch& sketch) {
  sketch_stored_result(sketch);
  sketch_like_twin(sketch, 1, 2);
}

void infer_like_twin(const OpCall& call) { float_definition(call.node).infer(call); }

void average_pool(const OpCall& call) {
  const Attributes& attributes = call.attributes();
  const AverageParameters parameters = AverageParameters::of(attributes);
  const Shape& shape = call.input(0).shape;
  const Window window = resolve_window(attributes, shape, Shape(attributes[attr::kernel]));
  const bool counts_padding = attributes[attr::count_include_pad];
  const auto channels = static_cast<size_t>(shape.back());
  Decoder input(call.input(0), *attributes[attr::input]);
  std::vector<WindowTap> taps;
  size_t next = 0;
  for (int64_t image = 0; image < shape[0]; ++image) {
    const auto first_pixel = static_cast<size_t>(image * window.input.count());
    Shape position = Shape::filled(window.output.rank(), 0);
    do {
      list_taps(window, position, taps);
      const int64_t inside = std::ssize(taps);
      const int64_t count = counts_padding
                                ? static_cast<int64_t>(std::min<double>(padded_tap_count(window, position), INT32_MAX))
                                : inside;
      for (size_t channel = 0; channel < channels; ++channel) {
        count_steps(inside);
        int64_t sum = (count - inside) * parameters.input.zero_point;
        for (const WindowTap& tap : taps) sum += input[(first_pixel + tap.input) * channels + channel].stored();
        call.output().set_int(next++, parameters.apply(sum, count));
      }
    } while (next_index(position, window.output));
  }
}

void reduce(const OpCall& call) {
  const Shape& shape = call.input(0).shape;
  const Shape kept = resolve_reduction(call).kept;
  const Shape strides = broadcast_strides(kept, shape);
  const Tensor sums = Tensor::zeros(ElementType::kInt64, kept);
  Decoder input(call.input(0), *call.attributes()[attr::input]);
  Shape position = Shape::filled(shape.rank(), 0);
  for (const size_t count = call.input(0).count(); input.index() < count; ++input, next_index(position, shape)) {
    int64_t target = 0;
    for (int axis = 0; axis < shape.rank(); ++axis) target += position[axis] * strides[axis];
    sums.as<int64_t>()[target] += input.stored();
  }
  const ReductionParameters parameters =
      ReductionParameters::of(call.attributes(), shape.count() / kept.count(), call.node.is(ops::QuantizedMean));
  for (size_t i = 0, count = sums.count(); i < count; ++i) {
    call.output().set_int(i, parameters.apply(sums.as<int64_t>()[i]));
  }
}

void sketch_resize(const Sketch& sketch) {
  require_stored_type(sketch.input(0).type, "input");
  sketch_like_twin(sketch, 1, 4);
}

void infer_resize(const OpCall& call) {
  infer_like_twin(call);
  const Shape& from = call.input(0).shape;
  const Shape& to = call.output().shape;
  if (from.rank() != 4 || from[0] != to[0] || from[3] != to[3] || (from.count() == 0 && to.count() != 0)) {
    fail(ErrorCode::kShapeMismatch, "it resizes only the height and width of an image, not ", from, " to ", to);
  }
}

/// `corners` are in the order upper left, lower left, upper right, lower right.
int64_t interpolate_in_floats(const int64_t (&corners)[4], float down, float across) {
  float sum = 0;
  for (int i = 0; i < 4; ++i) {
    const float share = static_cast<float>(corners[i]) * (i % 2 == 0 ? 1 - down : down) * (i < 2 ? 1 - across : across);
    sum += share;
  }
  // Not std::round: a sum just under a tie may reach it in this addition, as it does in TFLite.
  return static_cast<int64_t>(std::floor(sum + 0.5F));
}

int64_t interpolate_in_fixed_point(const int64_t (&corners)[4], int32_t down, int32_t across) {
  const int64_t left = corners[0] * (kWholePixel - down) + corners[1] * down;
  const int64_t right = corners[2] * (kWholePixel - down) + corners[3] * down;
  const int64_t sum = left * (kWholePixel - across) + right * across;
  constexpr int64_t kOne = int64_t{kWholePixel} * kWholePixel;
  return (sum + (sum > 0 ? kOne : -kOne) / 2) / kOne;
}

void resize(const OpCall& call) {
  const Tensor& input = call.input(0);
  const Shape strides = input.shape.strides();
  const std::vector<BilinearTap> rows = bilinear_taps(call, 1);
  const std::vector<BilinearTap> columns = bilinear_taps(call, 2);
  size_t next = 0;
  for (int64_t image = 0; image < input.shape[0]; ++image) {
    for (const BilinearTap& row : rows) {
      for (const BilinearTap& column : columns) {
        for (int64_t channel = 0; channel < input.shape[3]; ++channel) {
          const auto at = [&](int32_t y, int32_t x) {
            return input.int_at(image * strides[0] + y * strides[1] + x * strides[2] + channel);
          };
          const int64_t corners[] = {at(row.lower, column.lower), at(row.upper, column.lower),
                                     at(row.lower, column.upper), at(row.upper, column.upper)};
          call.output().set_int(next++, input.type == ElementType::kUint8
                                            ? interpolate_in_floats(corners, row.fraction, column.fraction)
                                            : interpolate_in_fixed_point(corners, row.weight, column.weight));
        }
      }
    }
  }
}

constexpr OpDef kOps[] = {
    {ops::QuantizedAveragePool, 1, 1, 1, sketch_pooling, infer_like_twin, average_pool},
    {ops::QuantizedMean, 1, 2, 1, sketch_pooling, infer_like_twin, reduce, 0b10},
    {ops::QuantizedSum, 1, 2, 1, sketch_pooling, infer_like_twin, reduce, 0b10},
    {ops::QuantizedResize, 1, 4, 1, sketch_resize, infer_resize, resize, 0b1110},
};

}  // namespace

std::span<const OpDef> quantized_pooling_ops() { return kOps; }

AverageParameters AverageParameters::of(const Attributes& attributes) {
  return {Affine::of(attributes, attr::input), QuantizedOutput::of(attributes)};
}

int32_t AverageParameters::apply(int64_t sum, int64_t count) const {
  if (count == 0) return output.store(0);
  // TFLite's input and output share one quantization, so it averages the stored values.
  if (output.rounding == Rounding::kFixedPoint)
    return output.range.clamp((sum + (sum > 0 ? count : -count) / 2) / count);
  const float real_sum = static_cast<float>(sum - count * input.zero_point) * input.scale;
  return output.quantize(real_sum / static_cast<float>(count));
}

ReductionParameters ReductionParameters::of(const Attributes& attributes, int64_t count, bool mean) {
  const Affine input = Affine::of(attributes, attr::input);
  const QuantizedOutput output = QuantizedOutput::of(attributes);
  const int64_t divisor = mean ? std::max<int64_t>(count, 1) : 1;
  Multiplier multiplier = Multiplier::from(double{input.scale} / output.affine.scale);
  const int bits =
      std::min(static_cast<int>(std::bit_width(static_cast<uint64_t>(divisor))) - 1, 31 + multiplier.shift);
  multiplier = {static_cast<int32_t>((int64_t{multiplier.value} << bits) / divisor), multiplier.shift - bits};
  return {count * input.zero_point, input.scale / (output.affine.scale * static_cast<float>(divisor)), multiplier,
          output};
}

int32_t ReductionParameters::apply(int64_t sum) const {
  return output.store(output.rounding == Rounding::kFixedPoint
                          ? multiply_rounding_twice(static_cast<int32_t>(sum - offset), multiplier)
                          : round_to_integer(static_cast<float>(sum - offset) * scale, output.rounding));
}

std::vector<BilinearTap> bilinear_taps(const OpCall& call, int axis) {
  const ResizeMapping mode = call.attributes()[attr::resize_mapping];
  const bool centres = mode == ResizeMapping::kHalfPixel;
  const int64_t last = call.input(0).shape[axis] - 1;
  const int64_t length = call.output().shape[axis];
  const int64_t trim = mode == ResizeMapping::kAlignCorners && length > 1 ? 1 : 0;
  const int64_t from = last + 1 - trim;
  const int64_t to = length - trim;
  const float real_step = static_cast<float>(from) / static_cast<float>(to);
  const int64_t fixed_step = (kWholePixel * from + to / 2) / to;
  const auto within = [&](int64_t index) { return static_cast<int32_t>(std::clamp<int64_t>(index, 0, last)); };
  std::vector<BilinearTap> taps(length);
  for (int64_t i = 0; i < length; ++i) {
    BilinearTap& tap = taps[i];
    if (call.input(0).type == ElementType::kUint8) {
      float at = (static_cast<float>(i) + (centres ? 0.5F : 0)) * real_step;
      if (centres) at -= 0.5F;
      tap.lower = within(static_cast<int64_t>(std::floor(at)));
      tap.upper = within(static_cast<int64_t>(std::ceil(at)));
      tap.fraction = at - static_cast<float>(tap.lower);
    } else {
      const int64_t at = i * fixed_step + (centres ? fixed_step / 2 - kWholePixel / 2 : 0);
      tap.lower = within(at / kWholePixel);
      tap.upper = within((at + kWholePixel - 1) / kWholePixel);
      tap.weight = tap.lower == tap.upper ? 0 : static_cast<int32_t>(at % kWholePixel);
    }
  }
  return taps;
}

}  // namespace lanewise

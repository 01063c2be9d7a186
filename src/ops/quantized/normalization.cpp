#include <algorithm>
#include <bit>
#include <cmath>

#include "ops/quantized/ops.h"
#include "ops/quantized/parameters.h"
#include "quant/fixed_point.h"
#include "quant/per_axis_iterator.h"

namespace lanewise {
namespace {

/// Turns one row of distances below the row's largest value into stored probabilities, in place.
using RowRule = FunctionRef<void(std::span<int32_t>)>;

void for_each_row(const OpCall& call, RowRule rule) {
  const Shape& shape = call.input(0).shape;
  const int axis = resolve_axis(call.attributes()[attr::line_axis], shape.rank());
  const auto stride = static_cast<size_t>(shape.count(axis + 1, shape.rank()));
  Decoder input(call.input(0), *call.attributes()[attr::input]);
  std::vector<int32_t> row(shape[axis]);
  for (size_t line = 0, lines = call.input(0).count() / row.size(); line < lines; ++line) {
    const size_t first = line / stride * stride * row.size() + line % stride;
    for (size_t i = 0; i < row.size(); ++i) row[i] = input[first + i * stride].stored();
    const int32_t largest = *std::max_element(row.begin(), row.end());
    for (int32_t& value : row) value = largest - value;
    rule(row);
    for (size_t i = 0; i < row.size(); ++i) call.output().set_int(first + i * stride, row[i]);
  }
}

void softmax_in_floats(const OpCall& call, float scale, const QuantizedOutput& output) {
  const auto exponential = [&](int32_t distance) { return std::exp(static_cast<float>(-distance) * scale); };
  for_each_row(call, [&](std::span<int32_t> row) {
    float sum = 0;
    for (const int32_t distance : row) sum += exponential(distance);
    for (int32_t& value : row) value = output.quantize(exponential(value) / sum);
  });
}

/// TFLite's rule for bytes. The output spans its whole type, whatever its quantization says.
void softmax_of_bytes(const OpCall& call, double scale, const QuantizedOutput& output) {
  constexpr int kIntegerBits = 5;
  constexpr int kSumBits = 12;
  constexpr int kFractionBits = 31 - kIntegerBits;
  const Multiplier multiplier = Multiplier::from(std::ldexp(scale, kFractionBits));
  const int32_t farthest = (((1 << kIntegerBits) - 1) << kFractionBits) >> std::max(multiplier.shift, 0);
  std::array<int32_t, UINT8_MAX + 1> exponentials{};
  for (int32_t distance = 0; distance <= std::min(farthest, UINT8_MAX); ++distance) {
    exponentials[distance] = kFixed32.exp(multiply_rounding_twice(-distance, multiplier), kIntegerBits);
  }
  const int output_bits = 8 * static_cast<int>(size_of(output.type));
  for_each_row(call, [&](std::span<int32_t> row) {
    uint64_t sum = 0;
    for (const int32_t distance : row) sum += rounding_shift_right(exponentials[distance], kSumBits);
    // sum = (1 + fraction) * 2^exponent
    const int top_bit = static_cast<int>(std::bit_width(sum)) - 1;
    const int exponent = top_bit - (31 - kSumBits);
    const int32_t reciprocal =
        kFixed32.reciprocal_of_one_plus(static_cast<int32_t>((sum << (63 - top_bit)) >> 32 & INT32_MAX));
    for (int32_t& value : row) {
      const int32_t share = doubling_high_product(reciprocal, exponentials[value]);
      value = output.range.clamp(output.range.min + rounding_shift_right(share, exponent + 31 - output_bits));
    }
  });
}

/// TFLite's rule for int16, which covers e^x from -10 to 0 and gives probabilities in steps of 2^-15.
void softmax_of_words(const OpCall& call, float scale) {
  constexpr float kSteps = UINT16_MAX;
  static const PiecewiseTable exponential([](float x) { return std::exp(x); }, 10 / kSteps, INT16_MAX, 2 / kSteps);
  static const PiecewiseTable inverse([](float x) { return 1 / (1 + x); }, 1 / kSteps, INT16_MIN, 2 / kSteps);
  const Multiplier multiplier = Multiplier::from(scale / (10.0 / UINT16_MAX));
  for_each_row(call, [&](std::span<int32_t> row) {
    uint64_t sum = 0;
    for (int32_t& value : row) {
      value = exponential(int64_t{multiply_rounding_twice(-value, multiplier)} + INT16_MAX);
      sum += value;
    }
    const int top_bit = std::max(static_cast<int>(std::bit_width(sum)) - 1, 1);
    const auto mantissa = static_cast<int64_t>(((sum << 17 >> top_bit) + 1) >> 1);
    const int64_t reciprocal = inverse(mantissa - (3 << 15));
    for (int32_t& value : row) {
      value = StoredRange{0, INT16_MAX}.clamp((value * reciprocal + (int64_t{1} << (top_bit - 1))) >> top_bit);
    }
  });
}

void softmax(const OpCall& call) {
  const QuantizedOutput output = QuantizedOutput::of(call.attributes());
  const double scale = call.attributes()[attr::beta] * Affine::of(call.attributes(), attr::input).scale;
  if (output.rounding == Rounding::kNearestEven) {
    softmax_in_floats(call, static_cast<float>(scale), output);
  } else if (size_of(call.input(0).type) == 1) {
    softmax_of_bytes(call, scale, output);
  } else {
    softmax_of_words(call, static_cast<float>(scale));
  }
}

void sketch_along_axis(const Sketch& sketch) {
  sketch_stored_result(sketch);
  sketch_like_input(sketch);
}

void infer_along_axis(const OpCall& call) {
  resolve_axis(call.attributes()[attr::line_axis], call.input(0).rank());
  infer_like_input(call);
}

/// TFLite's rule for bytes, along the last axis. The output is in steps of 1/128 around the middle of its type.
void normalize(const OpCall& call) {
  constexpr int kUnitBits = 7;
  const Tensor& output = call.output();
  const StoredRange range = StoredRange::of(output.type);
  const int32_t middle = (range.min + range.max + 1) / 2;
  Decoder input(call.input(0), *call.attributes()[attr::input]);
  const auto length = static_cast<size_t>(output.shape.back());
  for (size_t first = 0, count = output.count(); first < count; first += length) {
    int64_t squares = 0;
    for (size_t i = first; i < first + length; ++i) squares += input[i].centered() * input[i].centered();
    Multiplier inverse_norm = inverse_square_root(kFixed32.saturate(squares));
    // The signed kernel takes the factor of 128 into the shift, and so rounds a little sooner.
    const int bits_in_shift = output.type == ElementType::kInt8 ? kUnitBits : 0;
    inverse_norm.shift += bits_in_shift;
    for (size_t i = first; i < first + length; ++i) {
      const auto raised = static_cast<int32_t>(input[i].centered() << (kUnitBits - bits_in_shift));
      output.set_int(i, range.clamp(middle + multiply_rounding_twice(raised, inverse_norm)));
    }
  }
}

constexpr OpDef kOps[] = {
    {ops::QuantizedSoftmax, 1, 1, 1, sketch_along_axis, infer_along_axis, softmax},
    {ops::QuantizedL2Norm, 1, 1, 1, sketch_along_axis, infer_along_axis, normalize},
};

}  // namespace

std::span<const OpDef> quantized_normalization_ops() { return kOps; }

}  // namespace lanewise

#include "formats/tflite/quantized_tables.h"

#include <cmath>
#include <numbers>

#include "quant/fixed_point.h"
#include "quant/table.h"

namespace lanewise::tflite {
namespace {

int32_t nearest(float real) { return round_to_integer(real, Rounding::kFixedPoint); }

/// The two ends of a unary operator.
class Ends {
 public:
  Ends(const TensorInfo& input, const TensorInfo& output)
      : input_scale(input.quantization->scales[0]),
        output_scale(output.quantization->scales[0]),
        input_zero_point_(input.quantization->zero_points[0]),
        output_zero_point_(output.quantization->zero_points[0]),
        from_(input.type),
        to_(output.type) {}

  float input_scale;
  float output_scale;

  bool is_wide() const { return size_of(from_) == 2; }
  float lowest_output() const {
    return output_scale * static_cast<float>(StoredRange::of(to_).min - output_zero_point_);
  }

  /// `function` takes and gives stored values less their zero points.
  Tensor tabulate(FunctionRef<int64_t(int32_t)> function) const {
    return make_table(from_, to_, [&](int32_t x) { return function(x - input_zero_point_) + output_zero_point_; });
  }

  /// A real function, taken at each byte, or in straight pieces over int16.
  Tensor sample(FunctionRef<float(float)> function) const {
    if (is_wide()) {
      const PiecewiseTable pieces(function, input_scale, input_zero_point_, output_scale);
      return make_table(from_, to_, pieces);
    }
    return tabulate(
        [&](int32_t x) { return nearest(function(input_scale * static_cast<float>(x)) * (1 / output_scale)); });
  }

 private:
  int32_t input_zero_point_;
  int32_t output_zero_point_;
  ElementType from_;
  ElementType to_;
};

Tensor clip(const Ends& ends, float min, float max) {
  const Multiplier multiplier = Multiplier::from(ends.input_scale / ends.output_scale);
  const int32_t low = nearest(min / ends.output_scale);
  const int32_t high = nearest(max / ends.output_scale);
  return ends.tabulate(
      [&](int32_t x) { return std::min(std::max(multiply_rounding_twice(x, multiplier), low), high); });
}

Tensor leaky_relu(const Ends& ends, float slope) {
  const Multiplier above = Multiplier::from(ends.input_scale / ends.output_scale);
  const Multiplier below = Multiplier::from(ends.input_scale * std::abs(slope) / ends.output_scale);
  return ends.tabulate(
      [&](int32_t x) { return multiply_rounding_twice(x < 0 && slope < 0 ? -x : x, x < 0 ? below : above); });
}

/// x * clamp((x + 3) / 6, 0, 1), in 16-bit fixed point.
Tensor hard_swish(const Ends& ends) {
  constexpr int kExtraBits = 7;
  const float fine_scale = ends.input_scale / (1 << kExtraBits);
  const Multiplier to_output = Multiplier::from(fine_scale / ends.output_scale);
  const Multiplier to_gate = Multiplier::from(fine_scale / (3.0F / 32768));
  return ends.tabulate([&](int32_t x) {
    const int32_t fine = x << kExtraBits;
    const int32_t value = kFixed16.multiply(fine, kFixed16.narrow(to_output.value));
    // The last bit of a shift to the left comes after the product, so that only it can saturate.
    int32_t gate =
        kFixed16.multiply(kFixed16.shift_left(fine, std::max(to_gate.shift - 1, 0)), kFixed16.narrow(to_gate.value));
    gate = to_gate.shift > 0 ? kFixed16.shift_left(gate, 1) : rounding_shift_right(gate, -to_gate.shift);
    const int32_t product = ((gate + 32768) >> 1) * value / 32768;
    return to_output.shift > 0 ? int64_t{product} << to_output.shift : rounding_shift_right(product, -to_output.shift);
  });
}

Tensor inverse_root(const Ends& ends) {
  if (ends.is_wide()) {
    return ends.sample([&](float x) { return x <= 0 ? ends.output_scale * INT16_MAX : 1 / std::sqrt(x); });
  }
  constexpr int kExtraBits = 20;
  const double scale = 1.0 / (std::sqrt(ends.input_scale) * ends.output_scale);
  const Multiplier to_output = Multiplier::from(std::ldexp(scale, -kExtraBits));
  return ends.tabulate([&](int32_t x) {
    if (x <= 0) return INT32_MAX;
    const Multiplier root = inverse_square_root(x);
    return multiply_rounding_twice(multiply_rounding_twice(1, {root.value, root.shift + kExtraBits}), to_output);
  });
}

/// The logistic function or tanh of an int16, from 255 straight pieces of the logistic function, each 1/24 wide.
Tensor wide_sigmoid(const Ends& ends, bool is_tanh) {
  constexpr int kPieces = 255;
  std::array<int32_t, kPieces + 1> knots{};
  const auto logistic = [](double piece) { return 65536 / (1 + std::exp(-piece / 24)); };
  for (int i = 0; i < kPieces; ++i) {
    // Each knot rises by half of the gap under the curve at the middle of its piece.
    const double gap = logistic(i + 0.5) - (logistic(i) + logistic(i + 1)) / 2;
    knots[i] = static_cast<int32_t>(std::lround(logistic(i) + gap / 2));
  }
  knots[kPieces] = UINT16_MAX;

  // A scale that is nearly one of the kernel's own counts as that one.
  double step = ends.input_scale * 4096.0;
  const auto is_near = [&](double scale) { return std::abs(std::log(step / scale)) < 1e-3 * std::numbers::ln2; };
  if (is_near(1)) step = 1;
  if (is_tanh && is_near(2)) step = 2;
  int shift = 0;
  while (std::ldexp(3 * step, shift) <= INT16_MAX / 2.0 && shift <= 30) ++shift;
  const auto multiplier = static_cast<int64_t>(std::min<double>(std::ldexp(3 * step, shift), INT32_MAX));

  // tanh(x) = 2 * logistic(2 * x) - 1, so its pieces are half as wide.
  const int bits = is_tanh ? 8 : 9;
  return ends.tabulate([&](int32_t x) {
    const int64_t position = (x * multiplier + ((int64_t{1} << shift) >> 1)) >> shift;
    const int64_t piece = std::abs(position) >> bits;
    int64_t height = (is_tanh ? UINT16_MAX : UINT16_MAX - 1) << bits;
    if (piece < kPieces) {
      height = (knots[piece] << bits) + (std::abs(position) - (piece << bits)) * (knots[piece + 1] - knots[piece]);
    }
    if (position < 0) height = (65536 << bits) - height - 1;
    return is_tanh ? ((height + 128) >> 8) - 32768 : (height + 512) >> 10;
  });
}

float gelu(float x) { return 0.5F * x * std::erfc(x * -(std::numbers::sqrt2_v<float> / 2)); }

float tanh_gelu(float x) {
  constexpr auto kRootOfTwoOverPi = static_cast<float>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  return 0.5F * x * (1 + std::tanh(kRootOfTwoOverPi * (x + 0.044715F * x * x * x)));
}

}  // namespace

Tensor unary_table(const Operator& op) {
  const Ends ends(op.input_info(0), op.output_info());
  const std::string_view type = op.type;
  if (type == "RELU") return clip(ends, 0, INFINITY);
  if (type == "RELU6") return clip(ends, 0, 6);
  if (type == "RELU_N1_TO_1") return clip(ends, -1, 1);
  if (type == "RELU_0_TO_1") return clip(ends, 0, 1);
  if (type == "LEAKY_RELU") return leaky_relu(ends, op.options.scalar<float>(0));
  if (type == "ABS") return leaky_relu(ends, -1);
  if (type == "RSQRT") return inverse_root(ends);
  if (type == "EXP") return ends.sample([](float x) { return std::exp(x); });
  if (type == "LOG") return ends.sample([&](float x) { return x > 0 ? std::log(x) : ends.lowest_output(); });
  if (ends.is_wide()) return type == "LOGISTIC" || type == "TANH" ? wide_sigmoid(ends, type == "TANH") : Tensor{};
  if (type == "HARD_SWISH") return hard_swish(ends);
  if (type == "LOGISTIC") return ends.sample([](float x) { return 1 / (1 + std::exp(-x)); });
  if (type == "TANH") return ends.sample([](float x) { return std::tanh(x); });
  if (type == "ELU") return ends.sample([](float x) { return x < 0 ? std::expm1(x) : x; });
  if (type == "GELU") return ends.sample([&](float x) { return op.options.flag(0) ? tanh_gelu(x) : gelu(x); });
  return {};
}

Tensor concatenation_table(const TensorInfo& input, const TensorInfo& output) {
  const float scale = input.quantization->scales[0] * (1 / output.quantization->scales[0]);
  const float offset = static_cast<float>(-input.quantization->zero_points[0]) * scale;
  return make_table(input.type, output.type, [&](int32_t x) {
    const float scaled = static_cast<float>(x) * scale;
    return int64_t{nearest(scaled + offset)} + output.quantization->zero_points[0];
  });
}

Tensor comparison_table(const TensorInfo& input) {
  constexpr int kExtraBits = 8;
  const Multiplier multiplier = Multiplier::from(input.quantization->scales[0]);
  return make_table(input.type, ElementType::kInt32, [&](int32_t x) {
    return multiply_rounding_twice((x - input.quantization->zero_points[0]) << kExtraBits, multiplier);
  });
}

}  // namespace lanewise::tflite

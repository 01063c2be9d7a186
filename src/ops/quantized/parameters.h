#pragma once

#include <vector>

#include "ops/op.h"
#include "ops/quantized/ops.h"
#include "quant/dynamic_range.h"
#include "quant/requantize.h"

// Resolves the attributes of the integer operators into the numbers that their kernels use. The reference kernels
// and the tuned ones both start from these, so that they cannot disagree on a multiplier or a range.

namespace lanewise {

/// The one scale and zero point of a tensor.
struct Affine {
  float scale = 1;
  int32_t zero_point = 0;

  /// The per-tensor quantization under `name`; a scale of 1 and a zero point of 0 when there is none.
  static Affine of(const Attributes& attributes, const Key<QuantizationPtr>& key);
};

/// The attributes `to`, `output`, `min`, `max` and `rounding`.
struct QuantizedOutput {
  ElementType type = ElementType::kNone;
  Affine affine;
  /// The type's range, narrowed by `min` and `max`. The zero point is already added. Unused for float32.
  StoredRange range;
  Rounding rounding = Rounding::kNearestEven;

  static QuantizedOutput of(const Attributes& attributes);
  /// Adds the zero point to a rescaled result, and clamps it.
  int32_t store(int32_t rescaled) const { return range.clamp(int64_t{rescaled} + affine.zero_point); }
  int32_t quantize(float real) const { return store(round_to_integer(real / affine.scale, rounding)); }
};

/// QuantizedConv, QuantizedConvTranspose and QuantizedMatMul. Each vector has an entry for every output channel.
/// With sum = the sum of (x - input_zero_point) * (w - weight_zero_points[c]), the output is, by its type:
///  - int32: sum + bias[c];
///  - float32: clamp(float(sum) * (run's scale * scales[c]) + bias[c], real_min, real_max), with no fused multiply-add;
///  - any other: `requantize(sum + bias[c], c)`, but in fixed point a 16-bit `x` with no int32 bias takes
///    `multiply_wide`.
/// A run's own scales and zero points (inputs 3 and 4) hold one number, or one for each image or each row of `a`.
struct LayerParameters {
  int32_t input_zero_point = 0;
  std::vector<int32_t> weight_zero_points;
  /// Input scale * weight scale / output scale, in the two forms that the rounding rules use.
  std::vector<float> scales;
  std::vector<Multiplier> multipliers;
  QuantizedOutput output;
  float real_min = 0;
  float real_max = 0;

  static LayerParameters of(const Attributes& attributes, int64_t channels);
  int32_t requantize(int32_t sum, size_t channel) const {
    return output.store(output.rounding == Rounding::kFixedPoint
                            ? multiply_rounding_twice(sum, multipliers[channel])
                            : round_to_integer(static_cast<float>(sum) * scales[channel], output.rounding));
  }
};

/// QuantizedAdd and QuantizedSub. `a` and `b` are stored values.
struct SumParameters {
  int32_t a_zero_point = 0;
  int32_t b_zero_point = 0;
  /// Each operand's scale / output scale. For a difference, `b_scale` is negative.
  float a_scale = 1;
  float b_scale = 1;
  /// In fixed point, both operands are raised by `left_shift` and brought to one scale before they meet.
  int left_shift = 0;
  int32_t b_sign = 1;
  Multiplier a_multiplier;
  Multiplier b_multiplier;
  Multiplier output_multiplier;
  QuantizedOutput output;

  static SumParameters of(const Attributes& attributes, bool subtract);
  int32_t apply(int32_t a, int32_t b) const;
};

/// QuantizedMul. `a` and `b` are stored values.
struct MulParameters {
  int32_t a_zero_point = 0;
  int32_t b_zero_point = 0;
  /// The operands' scales multiplied / output scale.
  float scale = 1;
  Multiplier multiplier;
  QuantizedOutput output;

  static MulParameters of(const Attributes& attributes);
  int32_t apply(int32_t a, int32_t b) const;
};

/// Requantize. `x` is a stored value.
struct RequantizeParameters {
  Affine input;
  Multiplier multiplier;
  QuantizedOutput output;

  static RequantizeParameters of(const Attributes& attributes);
  int32_t apply(int32_t x) const;
};

/// An UNSUPPORTED error unless `type` is an integer type of 8 or 16 bits. `role` names the operand.
void require_stored_type(ElementType type, std::string_view role);

/// The code of the node's `Op::float_form`, its twin.
const OpDef& float_definition(const Node& node);

/// Sketches an integer operator's shape as its float twin would from the first `input_count` inputs, of which the
/// first `stored_count` are quantized.
void sketch_like_twin(const Sketch& sketch, size_t stored_count, size_t input_count);

/// Checks the first input's type and the `result` attributes, and sets the output's type.
void sketch_stored_result(const Sketch& sketch);

}  // namespace lanewise

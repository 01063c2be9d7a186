#pragma once

#include <array>

#include "kernels/int8/operands.h"
#include "quant/requantize.h"

namespace lanewise::kernels::int8 {

/// The rows of one operand of `combine`.
struct OperandRows {
  const uint8_t* data = nullptr;
  size_t stride = 0;
  /// Whether each row is one byte that stands for all its columns.
  bool repeats = false;
};

/// A sum or a product of two quantized tensors.
struct BinaryRule {
  enum class Kind : uint8_t { kSum, kProduct, kFixedPointSum, kFixedPointProduct };

  Kind kind = Kind::kSum;
  ByteInput a;
  ByteInput b;
  ByteOutput output;
  /// a * a_scale + b * b_scale, or a * b * a_scale, must stay within `kLargestUnboundedResult`.
  float a_scale = 1;
  float b_scale = 1;
  /// A fixed-point sum first multiplies its operands by these signed powers of two.
  int32_t a_raise = 1;
  int32_t b_raise = 1;
  Multiplier a_multiplier;
  Multiplier b_multiplier;
  Multiplier output_multiplier;
};

/// The output may be an operand.
void combine(const BinaryRule& rule, size_t rows, size_t columns, OperandRows a, OperandRows b, uint8_t* output,
             size_t output_stride);

/// Any function of a byte.
struct ByteTable {
  std::array<uint8_t, 256> entries{};
  /// Whether it only flips the bits of `entries[0]`.
  bool is_flip = false;

  static ByteTable of(const uint8_t* entries);
  /// `to` may be `from`.
  void apply(const uint8_t* from, size_t count, uint8_t* to) const;
};

/// stored = round(real / scale), or round(real * scale + offset) when `multiplies`. NaN rounds to 0.
struct QuantizeRule {
  float scale = 1;
  bool multiplies = false;
  float offset = 0;
  bool ties_away = false;
  ByteOutput output;
};

void quantize(const QuantizeRule& rule, const float* from, size_t count, uint8_t* to);
void dequantize(const ByteInput& input, float scale, const uint8_t* from, size_t count, float* to);

struct RealBounds {
  float min = 0;
  float max = 0;
};

/// `bounds`, widened to hold all the numbers. With a NaN among them, both ends are NaN.
RealBounds widen_bounds(RealBounds bounds, const float* from, size_t count);

}  // namespace lanewise::kernels::int8

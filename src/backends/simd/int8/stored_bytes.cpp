#include "backends/simd/int8/stored_bytes.h"

#include <cmath>

#include "backends/simd/window_axes.h"
#include "ops/quantized/ops.h"

namespace lanewise::simd_int8 {

int8::ByteInput byte_input(ElementType type, int32_t zero_point) {
  return {unsigned_flip(type), zero_point + unsigned_flip(type)};
}

int8::ByteOutput byte_output(const QuantizedOutput& output) {
  const uint8_t flip = unsigned_flip(output.type);
  const auto raised = [flip](int32_t stored) { return static_cast<uint8_t>(stored + flip); };
  return {{output.affine.zero_point + flip, raised(output.range.min), raised(output.range.max)}, flip};
}

int8::Dot dot_for(const CpuModel& cpu) {
  if (cpu.dot == DotProduct::kInexact) return int8::Dot::kPairs;
  return cpu.dot == DotProduct::kSigned ? int8::Dot::kSignedQuads : int8::Dot::kUnsignedQuads;
}

std::optional<int8::BinaryRule> binary_rule(OpRef op, const Attributes& attributes, ElementType a, ElementType b,
                                            bool exact_rounding) {
  using Kind = int8::BinaryRule::Kind;
  const QuantizedOutput output = QuantizedOutput::of(attributes);
  if (!is_byte(a) || !is_byte(b) || !is_byte(output.type)) return std::nullopt;
  const bool fixed_point = exact_rounding && output.rounding == Rounding::kFixedPoint;
  int8::BinaryRule rule{.a = byte_input(a, Affine::of(attributes, attr::input).zero_point),
                        .b = byte_input(b, Affine::of(attributes, attr::input2).zero_point),
                        .output = byte_output(output)};
  float largest_result = 0;
  if (op == ops::QuantizedMul) {
    const MulParameters product = MulParameters::of(attributes);
    rule.kind = fixed_point ? Kind::kFixedPointProduct : Kind::kProduct;
    rule.a_scale = product.scale;
    rule.output_multiplier = product.multiplier;
    largest_result = product.scale * UINT8_MAX * UINT8_MAX;
  } else {
    const SumParameters sum = SumParameters::of(attributes, op == ops::QuantizedSub);
    rule.kind = fixed_point ? Kind::kFixedPointSum : Kind::kSum;
    rule.a_scale = sum.a_scale;
    rule.b_scale = sum.b_scale;
    rule.a_raise = 1 << sum.left_shift;
    rule.b_raise = sum.b_sign * rule.a_raise;
    rule.a_multiplier = sum.a_multiplier;
    rule.b_multiplier = sum.b_multiplier;
    rule.output_multiplier = sum.output_multiplier;
    largest_result = (sum.a_scale + std::fabs(sum.b_scale)) * UINT8_MAX;
  }
  if (!(largest_result < int8::kLargestUnboundedResult)) return std::nullopt;
  return rule;
}

PlaneWindow PlaneWindow::of(const Window& window) { return {window_axis<int>(window, 1), window_axis<int>(window, 0)}; }

int64_t window_entry(const Attributes& attributes, const Key<Ints>& key, size_t from_end) {
  const std::span<const int64_t> list = attributes[key];
  return list.size() < from_end ? 1 : list[list.size() - from_end];
}

}  // namespace lanewise::simd_int8

#include "kernels/int8/elementwise.h"

#include <doctest/doctest.h>

#include "kernels/int8/rounding.h"

namespace lanewise::kernels::tester {
namespace {

using Kind = int8::BinaryRule::Kind;

int8::ByteInput random_input(Random& random) { return {random_flip(random), random.between(0, UINT8_MAX)}; }
int centered(uint8_t byte, const int8::ByteInput& input) { return (byte ^ input.flip) - input.zero_point; }

double combined(const int8::BinaryRule& rule, int a, int b) {
  const auto left = static_cast<float>(a);
  const auto right = static_cast<float>(b);
  if (rule.kind == Kind::kSum) return left * rule.a_scale + right * rule.b_scale;
  if (rule.kind == Kind::kProduct) return left * right * rule.a_scale;
  const int32_t sum = multiply_rounding_twice(a * rule.a_raise, rule.a_multiplier) +
                      multiply_rounding_twice(b * rule.b_raise, rule.b_multiplier);
  return multiply_rounding_twice(rule.kind == Kind::kFixedPointSum ? sum : a * b, rule.output_multiplier);
}

TEST_CASE("rows of any count of bytes are added and multiplied") {
  Random random(1);
  for (const Kind kind : {Kind::kSum, Kind::kProduct, Kind::kFixedPointSum, Kind::kFixedPointProduct}) {
    for (size_t columns = 1; columns <= 35; ++columns) {
      INFO("kind ", static_cast<int>(kind), ", ", columns, " columns");
      const auto multiplier = [&](int shift) { return Multiplier{random.between(1 << 30, INT32_MAX), shift}; };
      const int8::BinaryRule rule{kind,
                                  random_input(random),
                                  random_input(random),
                                  {random_range(random), random_flip(random)},
                                  random.real(0, kind == Kind::kSum ? 1 : 0.01F),
                                  random.real(),
                                  1 << 20,
                                  -(1 << 20),
                                  multiplier(-1),
                                  multiplier(0),
                                  multiplier(kind == Kind::kFixedPointSum ? -20 : -7)};
      const size_t rows = random.size(1, 3);
      const size_t repeated = random.size(0, 3);
      const size_t a_length = repeated == 0 ? 1 : columns;
      const size_t b_length = repeated == 1 ? 1 : columns;
      const Guarded<uint8_t> a = random.bytes(rows * a_length);
      const Guarded<uint8_t> b = random.bytes(rows * b_length);
      const size_t stride = columns + 1;
      const Guarded<uint8_t> output(rows * stride - 1);
      int8::combine(rule, rows, columns, {a.data(), a_length, repeated == 0}, {b.data(), b_length, repeated == 1},
                    output.data(), stride);
      Comparison check;
      for (size_t i = 0; i < output.size(); ++i) {
        if (i % stride == columns) {
          check(output.is_untouched(i), true);
          continue;
        }
        const int left = centered(a[i / stride * a_length + i % stride % a_length], rule.a);
        const int right = centered(b[i / stride * b_length + i % stride % b_length], rule.b);
        check(output[i], stored(combined(rule, left, right), rule.output.range) ^ rule.output.flip);
      }
    }
  }
}

TEST_CASE("any count of bytes is looked up") {
  Random random(2);
  for (size_t count = 1; count <= 70; ++count) {
    CAPTURE(count);
    const Guarded<uint8_t> entries = random.bytes(256);
    for (size_t i = 0; count % 3 == 0 && i < entries.size(); ++i) entries[i] = i ^ int8::kTopBit;
    const Guarded<uint8_t> from = random.bytes(count);
    const Guarded<uint8_t> to(count);
    int8::ByteTable::of(entries.data()).apply(from.data(), count, to.data());
    Comparison check;
    for (size_t i = 0; i < count; ++i) check(to[i], entries[from[i]]);
  }
}

TEST_CASE("any count of numbers is bounded, quantized and dequantized") {
  Random random(3);
  for (size_t count = 1; count <= 70; ++count) {
    CAPTURE(count);
    const Guarded<float> reals = random.reals(count, -90, 90);
    // These are ties under either rule.
    for (size_t i = 0; i < count; i += 3) reals[i] = std::round(reals[i]) + 0.25F;
    Comparison check;
    const int8::RealBounds bounds = int8::widen_bounds({}, reals.data(), count);
    check(bounds.min, std::min(0.0F, *std::min_element(reals.begin(), reals.end())));
    check(bounds.max, std::max(0.0F, *std::max_element(reals.begin(), reals.end())));

    const bool multiplies = random.flip();
    const int8::QuantizeRule rule{multiplies ? 2 : 0.5F,
                                  multiplies,
                                  multiplies ? 3.0F : 0,
                                  random.flip(),
                                  {random_range(random), random_flip(random)}};
    const int8::ByteInput input = random_input(random);
    const Guarded<uint8_t> bytes(count);
    const Guarded<float> back(count);
    int8::quantize(rule, reals.data(), count, bytes.data());
    int8::dequantize(input, 0.3F, bytes.data(), count, back.data());
    for (size_t i = 0; i < count; ++i) {
      const float scaled = 2 * reals[i] + rule.offset;
      check(bytes[i], stored(rule.ties_away ? std::round(scaled) : scaled, rule.output.range) ^ rule.output.flip);
      check(back[i], static_cast<float>(centered(bytes[i], input)) * 0.3F);
    }
  }
}

}  // namespace
}  // namespace lanewise::kernels::tester

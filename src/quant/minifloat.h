#pragma once

#include <cstdint>

// The floats of 16, 8 and 4 bits that files store besides float16. float32 holds each of their values exactly.

namespace lanewise {

/// E and M count the bits of the exponent and the mantissa. The "Uz" forms have NaN in the place of negative zero.
enum class Minifloat : uint8_t { kBfloat16, kE4m3, kE4m3Uz, kE5m2, kE5m2Uz, kE2m1, kE8m0 };

/// How a number becomes an E8M0, which holds only powers of two.
enum class PowerRounding : uint8_t { kUp, kDown, kNearest };

int bits_of(Minifloat format);
float decode_minifloat(Minifloat format, uint32_t bits);

/// The nearest value, ties to even. Beyond the largest it is that one with `saturates`, and otherwise an infinity, or
/// NaN if the format has none.
float round_to_minifloat(Minifloat format, double x, bool saturates, PowerRounding rounding);

}  // namespace lanewise

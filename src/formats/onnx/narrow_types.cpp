#include "formats/onnx/narrow_types.h"

#include <algorithm>

namespace lanewise::onnx {

std::optional<Minifloat> minifloat_of(Narrow narrow) {
  if (narrow < Narrow::kBfloat16) return std::nullopt;
  return static_cast<Minifloat>(static_cast<int>(narrow) - static_cast<int>(Narrow::kBfloat16));
}

int stored_bits(Narrow narrow) {
  if (const std::optional<Minifloat> format = minifloat_of(narrow)) return bits_of(*format);
  return narrow == Narrow::kFloat16 ? 16 : narrow == Narrow::kInt4 || narrow == Narrow::kUint4 ? 4 : 2;
}

int lowest_of(Narrow narrow) { return narrow == Narrow::kInt4 ? -8 : narrow == Narrow::kInt2 ? -2 : 0; }

Tensor widen(const Tensor& stored, DataType type, const Shape& shape) {
  Tensor wide = Tensor::allocate(type.element, shape);
  const size_t count = wide.count();
  if (type.narrow == Narrow::kFloat16) {
    std::transform(stored.as<uint16_t>(), stored.as<uint16_t>() + count, wide.as<float>(), half_to_float);
    return wide;
  }
  const std::optional<Minifloat> format = minifloat_of(type.narrow);
  const int bits = stored_bits(type.narrow);
  const int sign_bit = -lowest_of(type.narrow);
  for (size_t i = 0; i < count; ++i) {
    const uint64_t at = uint64_t{i} * bits;
    const int code = bits == 16 ? stored.as<uint16_t>()[i] : stored.as<uint8_t>()[at / 8] >> at % 8 & ((1 << bits) - 1);
    if (format) {
      wide.as<float>()[i] = decode_minifloat(*format, code);
    } else {
      wide.as<uint8_t>()[i] = static_cast<uint8_t>((code ^ sign_bit) - sign_bit);
    }
  }
  return wide;
}

Term narrowed(const Term& x, DataType to, Attributes attributes) {
  Term result = x;
  if (const std::optional<Minifloat> format = minifloat_of(to.narrow)) {
    attributes.set({attr::minifloat, *format});
    if (to.narrow == Narrow::kBfloat16) attributes.set({attr::saturate, false});
    result = emit(ops::RoundToMinifloat, {x}, attributes);
  } else if (to.is_small_integer()) {
    const int lowest = lowest_of(to.narrow);
    const Term raised = cast(x, ElementType::kInt64) + -lowest;
    result = with_number(ops::BitwiseAnd, raised, (1 << stored_bits(to.narrow)) - 1) + lowest;
  }
  return cast(result, to);
}

}  // namespace lanewise::onnx

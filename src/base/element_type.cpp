#include "base/element_type.h"

#include <bit>
#include <cmath>
#include <iterator>

namespace lanewise {
namespace {

constexpr std::string_view kNames[] = {"none",  "float32",   "float16", "float64", "int8",   "int16",
                                       "int32", "int64",     "uint8",   "uint16",  "uint32", "uint64",
                                       "bool",  "complex64", "string",  "sequence"};
static_assert(std::size(kNames) == static_cast<size_t>(ElementType::kSequence) + 1);

}  // namespace

std::string_view name_of(ElementType type) { return kNames[static_cast<size_t>(type)]; }

std::optional<ElementType> element_type_named(std::string_view name) {
  for (size_t i = 1; i < static_cast<size_t>(ElementType::kSequence); ++i) {
    if (kNames[i] == name) return static_cast<ElementType>(i);
  }
  return std::nullopt;
}

float half_to_float(uint16_t bits) {
  const uint32_t sign = static_cast<uint32_t>(bits & 0x8000) << 16;
  const uint32_t magnitude = bits & 0x7fff;
  if (magnitude >= 0x7c00) return std::bit_cast<float>(sign | 0x7f800000 | (magnitude << 13));
  if (magnitude >= 0x0400) return std::bit_cast<float>(sign | ((magnitude << 13) + (112 << 23)));
  return std::bit_cast<float>(sign | std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F));
}

uint16_t float_to_half(float value) {
  const uint32_t bits = std::bit_cast<uint32_t>(value);
  const uint32_t sign = (bits >> 16) & 0x8000;
  const float magnitude = std::fabs(value);
  if (std::isnan(value)) return sign | 0x7e00;
  if (magnitude >= 65520.0F) return sign | 0x7c00;
  if (magnitude < 0x1p-14F) return sign | static_cast<uint32_t>(std::nearbyint(magnitude * 0x1p24F));
  const uint32_t rebiased = (bits & 0x7fffffff) - (112 << 23);
  return sign | ((rebiased + 0xfff + ((rebiased >> 13) & 1)) >> 13);
}

}  // namespace lanewise

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace lanewise {

/// float16 is a storage type only: importers convert it, and operators other than Cast compute in float32.
/// A bool is one byte, 0 or 1, and a string is a `StringId` (base/string_table.h). A `kSequence` tensor holds other
/// tensors (see `Tensor::sequence`).
enum class ElementType : uint8_t {
  kNone,
  kFloat32,
  kFloat16,
  kFloat64,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kBool,
  kComplex64,
  kString,
  kSequence,
};

/// The name that JavaScript uses: "float32", "int8", "bool".
std::string_view name_of(ElementType type);
std::optional<ElementType> element_type_named(std::string_view name);

constexpr size_t size_of(ElementType type) {
  constexpr uint8_t kSizes[] = {0, 4, 2, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1, 8, 4, 0};
  return kSizes[static_cast<size_t>(type)];
}

constexpr bool is_float(ElementType type) { return type >= ElementType::kFloat32 && type <= ElementType::kFloat64; }
constexpr bool is_integer(ElementType type) { return type >= ElementType::kInt8 && type <= ElementType::kUint64; }
constexpr bool is_unsigned(ElementType type) { return type >= ElementType::kUint8 && type <= ElementType::kBool; }

float half_to_float(uint16_t bits);
/// Rounds to the nearest value, ties to even.
uint16_t float_to_half(float value);

}  // namespace lanewise

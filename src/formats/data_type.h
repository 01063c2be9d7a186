#pragma once

#include <cstdint>

#include "base/element_type.h"

namespace lanewise {

/// A type of the file that the graph holds in a wider one: float16 in float32, and 4-bit integers in bytes.
enum class Narrow : uint8_t { kNone, kFloat16, kInt4, kUint4 };

struct DataType {
  /// As the graph computes it, so never float16.
  ElementType element = ElementType::kNone;
  Narrow narrow = Narrow::kNone;

  /// As users give and get it.
  ElementType outer() const { return narrow == Narrow::kFloat16 ? ElementType::kFloat16 : element; }
  bool is_four_bits() const { return narrow == Narrow::kInt4 || narrow == Narrow::kUint4; }
  bool operator==(const DataType&) const = default;
};

}  // namespace lanewise

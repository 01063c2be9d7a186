#pragma once

#include <cstdint>

#include "base/element_type.h"

namespace lanewise {

/// A type of the file that the graph holds in a wider one: small floats in float32, and small integers in bytes.
/// From `kBfloat16` on, they are in the order of `Minifloat`.
enum class Narrow : uint8_t {
  kNone,
  kFloat16,
  kInt4,
  kUint4,
  kInt2,
  kUint2,
  kBfloat16,
  kE4m3,
  kE4m3Uz,
  kE5m2,
  kE5m2Uz,
  kE2m1,
  kE8m0
};

struct DataType {
  /// As the graph computes it, so never float16.
  ElementType element = ElementType::kNone;
  Narrow narrow = Narrow::kNone;

  /// As users give and get it.
  ElementType outer() const { return narrow == Narrow::kFloat16 ? ElementType::kFloat16 : element; }
  bool is_small_integer() const { return narrow >= Narrow::kInt4 && narrow <= Narrow::kUint2; }
  bool operator==(const DataType&) const = default;
};

}  // namespace lanewise

#pragma once

#include "graph/attributes.h"

namespace lanewise {

/// The weights of a MatMulNBits. Each of `columns` holds `depth` numbers in `blocks` whole blocks, and a weight is
/// (stored - zero point) * scale, with one scale and zero point for each block.
struct BlockWeights {
  enum Input : uint8_t { kInput, kStored, kScales, kZeroPoints, kBias };

  /// Reads and checks the attributes.
  explicit BlockWeights(const Attributes& attributes);
  /// Checks the sizes of the operands, of which the last two may be null.
  void check(const Tensor& stored, const Tensor& scales, const Tensor* zero_points, const Tensor* bias) const;

  size_t column_bytes() const { return blocks * block_size / (8 / bits); }
  /// `zero_points` is null for the default, which is the middle of the range.
  float zero_point(const Tensor* zero_points, size_t column, size_t block) const;

  size_t depth;
  size_t columns;
  size_t bits;
  size_t block_size;
  size_t blocks;
};

/// Number `index` of those that are packed into `bytes`, low bits first.
inline uint32_t unpack_bits(const uint8_t* bytes, size_t index, size_t bits) {
  const size_t per_byte = 8 / bits;
  return bytes[index / per_byte] >> (index % per_byte * bits) & ((1U << bits) - 1);
}

}  // namespace lanewise

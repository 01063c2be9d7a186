#pragma once

#include "ops/transformer/attention.h"

namespace lanewise {

namespace ops {

/// A WriteCache along axis 1, which without positions appends. It gives its output memory by itself: that of its first
/// input, if the new entries follow the old and the buffer has room, which the session then must have set aside.
inline constexpr Op GrowCache{"GrowCache", kImpure, keys<attr::cache_axis>};

}  // namespace ops

const OpDef& grow_cache_definition();

/// A RotaryEmbedding, which turns the first `2 * pairs` elements of each head's vector.
struct Rotation {
  enum Input : uint8_t { kInput, kCosines, kSines, kPositions };

  /// Checks that the operands fit.
  explicit Rotation(const OpCall& call);
  /// Where one token's angles start in the cosines and sines. Needs the data of `positions`, and checks it.
  size_t angles_of(const OpCall& call, size_t batch_index, size_t token) const;

  Heads heads;
  int64_t pairs = 0;
  /// Whether a pair is two neighbours, and not one element from each half.
  bool interleaved = false;
};

/// A WriteCache whose output has elements. A line is all the entries at one index of the axes before `axis`.
struct CacheWrite {
  explicit CacheWrite(const OpCall& call);
  /// Writes one line of the output. Needs the data of `positions`, and checks it.
  void copy_line(const OpCall& call, size_t line, void (*copy)(const void* from, void* to, size_t bytes)) const;

  size_t lines = 0;
  size_t entry_bytes = 0;
  int64_t past_entries = 0;
  int64_t fresh_entries = 0;
  int64_t room = 0;
  bool circular = false;
};

}  // namespace lanewise

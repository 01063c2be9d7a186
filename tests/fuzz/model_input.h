#pragma once

#include <cstdint>

namespace lanewise::fuzz {

/// How one input tensor is made up. The model's own type and fixed dims come first.
struct Feed {
  uint8_t rank;
  uint8_t dims[6];
  /// How many of `values` are repeated to fill the tensor, less one.
  uint8_t period;
  /// Floats count in eighths. The lowest stand for extreme values.
  int8_t values[8];
};

/// Bits of `Header::settings`.
enum Setting : uint8_t {
  kReference,
  kMinimize,
  kExactRounding,
  kInt8Weights,
  kNoWinograd,
  kWideTile,
  kThreads,
  kObserve,
  kProfile,
  kCarryState,
  kLastSignature,
  kGrowSecondRun,
};

/// An input of the formats' targets is this, and then the model file. A zero byte ends an MXNet symbol, and its params
/// follow. scripts/fuzz/seeds.ts writes the same layout.
struct Header {
  uint32_t settings;
  Feed feeds[8];

  bool has(Setting setting) const { return (settings >> setting & 1) != 0; }
};

}  // namespace lanewise::fuzz

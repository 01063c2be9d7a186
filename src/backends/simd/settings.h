#pragma once

#include "backends/simd/f32/tile_choice.h"
#include "platform/cpu_info.h"
#include "platform/mem_info.h"

namespace lanewise {

/// The SIMD backend's options, resolved for this machine.
struct SimdSettings {
  CpuModel cpu;
  MemoryPolicy memory_policy = MemoryPolicy::kNormal;
  bool exact_rounding = false;
  bool int8_weights = false;
  bool winograd = true;
  TileChoice tile;
};

}  // namespace lanewise

#pragma once

#include "kernels/product_f32.h"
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
  /// Whether 16-wide tiles are faster, as they are where the engine widens wasm SIMD to 256 bits.
  bool wide_tiles = false;

  kernels::ProductTile product_tile() const {
    if (wide_tiles || cpu.vector_registers >= 32) return kernels::ProductTile::k5x16;
    return cpu.relaxed ? kernels::ProductTile::k6x8 : kernels::ProductTile::k5x8;
  }
};

}  // namespace lanewise

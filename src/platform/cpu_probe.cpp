#include "platform/cpu_probe.h"

#ifdef __wasm_simd128__
#include <wasm_simd128.h>
#endif

namespace lanewise {

#ifdef __wasm_simd128__
namespace {

/// Neither the compiler nor the engine may fold a probe: they could choose another of the results that are allowed.
/// An empty `asm` would not do, since it is gone by the time that wasm-opt sees the module.
[[maybe_unused]] v128_t opaque(v128_t value) {
  const volatile v128_t in_memory = value;
  return in_memory;
}

/// The sign of a NaN that arithmetic creates is the hardware's: set on x86, which has 16 vector registers, and clear
/// on Arm and RISC-V, which have 32.
int probe_vector_registers() {
  const v128_t infinity = wasm_f32x4_splat(__builtin_inff());
  const v128_t nan = opaque(wasm_f32x4_sub(opaque(infinity), opaque(infinity)));
  return wasm_i32x4_extract_lane(nan, 0) < 0 ? 16 : 32;
}

#ifdef __wasm_relaxed_simd__
/// Whether the instruction sums four products of these bytes exactly, with the second read as `second_value`.
bool dot_is_exact(int first, int second_value) {
  constexpr int kAddend = 1000;
  const v128_t sums = wasm_i32x4_relaxed_dot_i8x16_i7x16_add(
      opaque(wasm_i8x16_splat(static_cast<int8_t>(first))), opaque(wasm_i8x16_splat(static_cast<int8_t>(second_value))),
      opaque(wasm_i32x4_splat(kAddend)));
  return wasm_i32x4_all_true(wasm_i32x4_eq(sums, wasm_i32x4_splat(4 * first * second_value + kAddend)));
}

/// The extremes overflow 16 bits within one pair of products, which exposes an inexact intermediate sum. A kernel may
/// run in another of the engine's tiers than this does, so it asks nothing on which tiers differ: on Arm, that is the
/// one signed pair that overflows, which kernels keep out of the instruction.
DotProduct probe_dot_product() {
  if (dot_is_exact(-128, 255) && dot_is_exact(127, 255) && dot_is_exact(-1, 128)) return DotProduct::kUnsigned;
  if (dot_is_exact(-128, -127) && dot_is_exact(127, -128) && dot_is_exact(-1, -1)) return DotProduct::kSigned;
  return DotProduct::kInexact;
}
#endif

}  // namespace
#endif

CpuModel probe_cpu_model() {
  CpuModel model;
#ifdef __wasm_simd128__
  model.vector_registers = probe_vector_registers();
#elif defined(__aarch64__)
  model.vector_registers = 32;
#endif
#ifdef __wasm_relaxed_simd__
  model.relaxed = true;
  model.dot = probe_dot_product();
#endif
  return model;
}

bool probe_bounded_dot() {
#ifdef __wasm_relaxed_simd__
  const v128_t sums = wasm_i16x8_relaxed_dot_i8x16_i7x16(opaque(wasm_i8x16_splat(-64)), opaque(wasm_u8x16_splat(255)));
  return wasm_i16x8_all_true(wasm_i16x8_eq(sums, wasm_i16x8_splat(2 * -64 * 255)));
#elif defined(__wasm__)
  return false;
#else
  // A native build emulates it.
  return true;
#endif
}

}  // namespace lanewise

#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <xsimd/xsimd.hpp>

// The 128-bit vectors that kernels are written in, and the float instructions that xsimd lacks for wasm.
// It differs between the plain and the relaxed build, so only src/kernels may include it.

#define LANEWISE_INLINE [[gnu::always_inline]] inline
/// For loops over a tile, whose arrays must become registers.
#define LANEWISE_UNROLLED _Pragma("clang loop unroll(full)")
/// V8 hoists the loads of an unrolled loop, and then spills.
#define LANEWISE_ROLLED _Pragma("clang loop unroll(disable) vectorize(disable) interleave(disable)")

namespace lanewise::kernels {

template <class T>
using Vector = xsimd::make_sized_batch_t<T, 16 / sizeof(T)>;
using F32x4 = Vector<float>;
using I32x4 = Vector<int32_t>;

template <class T>
LANEWISE_INLINE Vector<T> load(const T* from) {
  return Vector<T>::load_unaligned(from);
}

/// An object, because argument-dependent lookup would prefer xsimd's aligned `store` to a function of this name.
struct Store {
  template <class T>
  LANEWISE_INLINE void operator()(T* to, Vector<T> value) const {
    value.store_unaligned(to);
  }
};
inline constexpr Store store;

/// Stores the first `count` lanes, at least one; all four when `count` is larger.
LANEWISE_INLINE void store_first(float* to, F32x4 value, size_t count) {
  if (count >= 4) return store(to, value);
  to[0] = value.get(0);
  if (count > 1) to[1] = value.get(1);
  if (count > 2) to[2] = value.get(2);
}

/// a * b + c, with one rounding or two.
LANEWISE_INLINE F32x4 multiply_add(F32x4 a, F32x4 b, F32x4 c) {
#ifdef __wasm_relaxed_simd__
  return wasm_f32x4_relaxed_madd(a, b, c);
#else
  return a * b + c;
#endif
}

/// The larger of the two in one instruction. A NaN in `x` passes through.
LANEWISE_INLINE F32x4 at_least(F32x4 x, F32x4 bound) {
#ifdef __wasm_simd128__
  return wasm_f32x4_pmax(x, bound);
#else
  return xsimd::select(x < bound, bound, x);
#endif
}

LANEWISE_INLINE F32x4 at_most(F32x4 x, F32x4 bound) {
#ifdef __wasm_simd128__
  return wasm_f32x4_pmin(x, bound);
#else
  return xsimd::select(bound < x, bound, x);
#endif
}

LANEWISE_INLINE F32x4 clamp(F32x4 x, F32x4 low, F32x4 high) { return at_most(at_least(x, low), high); }

/// Keeps the compiler from moving work on `value` past this point. Left alone, it gathers a tile's loads at the top
/// of the loop, where they need more registers than V8 has, and it hides constant offsets from the loads.
template <class T>
LANEWISE_INLINE void pin([[maybe_unused]] T& value) {
#ifdef __wasm__
  if constexpr (std::is_scalar_v<T>) {
    asm volatile("" : "+r"(value));
  } else {
    asm volatile("" : "+r"(value.data) : : "memory");
  }
#endif
}

/// Not const, so that the compiler has to load it.
template <auto Value>
inline auto number_in_memory = Value;

/// `Value` in every lane, for hot loops. It is one load and can stay in a register, where V8 builds a vector constant
/// anew at each use, in three or four instructions. `pin` cannot prevent that, since it is gone from the module.
template <auto Value>
LANEWISE_INLINE Vector<decltype(Value)> splat() {
  return Vector<decltype(Value)>(number_in_memory<Value>);
}

/// A pointer moved by a distance in bytes, which spares hot loops a shift.
template <class T>
LANEWISE_INLINE T* moved(T* pointer, ptrdiff_t bytes) {
  using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
  return reinterpret_cast<T*>(reinterpret_cast<Byte*>(pointer) + bytes);
}

}  // namespace lanewise::kernels

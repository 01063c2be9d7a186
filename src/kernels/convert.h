#pragma once

#include <cstddef>
#include <cstdint>

// Conversions and comparisons of 8-bit and 32-bit elements.

namespace lanewise::kernels {

using Conversion = void (*)(const void* from, float* to, size_t count);

void floats_from_uint8(const void* from, float* to, size_t count);
void floats_from_int8(const void* from, float* to, size_t count);
void floats_from_int32(const void* from, float* to, size_t count);

enum class Relation : uint8_t { kEqual, kLess, kLessOrEqual };

/// out[i] = whether a[i * a_step] stands in `relation` to b[i * b_step]. Each step is 0 or 1.
template <class T>
void compare(Relation relation, const T* a, size_t a_step, const T* b, size_t b_step, uint8_t* out, size_t count);

}  // namespace lanewise::kernels

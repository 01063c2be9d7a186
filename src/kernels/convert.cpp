#include "kernels/convert.h"

#include <functional>

// These loops are plain enough for the compiler to vectorise.

namespace lanewise::kernels {
namespace {

template <class T>
void floats_from(const T* __restrict from, float* __restrict to, size_t count) {
  for (size_t i = 0; i < count; ++i) to[i] = static_cast<float>(from[i]);
}

template <class T, class Test>
void compare_by(Test test, const T* a, size_t a_step, const T* b, size_t b_step, uint8_t* __restrict out,
                size_t count) {
  if (a_step == 0 && b_step != 0) {
    for (size_t i = 0; i < count; ++i) out[i] = test(*a, b[i]);
  } else if (a_step != 0 && b_step == 0) {
    for (size_t i = 0; i < count; ++i) out[i] = test(a[i], *b);
  } else {
    for (size_t i = 0; i < count; ++i) out[i] = test(a[i * a_step], b[i * a_step]);
  }
}

}  // namespace

void floats_from_uint8(const void* from, float* to, size_t count) {
  floats_from(static_cast<const uint8_t*>(from), to, count);
}
void floats_from_int8(const void* from, float* to, size_t count) {
  floats_from(static_cast<const int8_t*>(from), to, count);
}
void floats_from_int32(const void* from, float* to, size_t count) {
  floats_from(static_cast<const int32_t*>(from), to, count);
}

template <class T>
void compare(Relation relation, const T* a, size_t a_step, const T* b, size_t b_step, uint8_t* out, size_t count) {
  if (relation == Relation::kEqual) return compare_by(std::equal_to(), a, a_step, b, b_step, out, count);
  if (relation == Relation::kLess) return compare_by(std::less(), a, a_step, b, b_step, out, count);
  compare_by(std::less_equal(), a, a_step, b, b_step, out, count);
}

template void compare(Relation, const float*, size_t, const float*, size_t, uint8_t*, size_t);
template void compare(Relation, const int32_t*, size_t, const int32_t*, size_t, uint8_t*, size_t);

}  // namespace lanewise::kernels

#include "kernels/running_sums.h"

#include "kernels/vector.h"

namespace lanewise::kernels {
namespace {

/// The totals stay in registers.
template <class T, size_t Columns>
LANEWISE_INLINE void sum_strip(const T* input, T* out, size_t length, ptrdiff_t stride) {
  std::conditional_t<std::is_same_v<T, float>, double, T> totals[Columns] = {};
  LANEWISE_ROLLED for (ptrdiff_t at = 0; length > 0; --length, at += stride) {
    LANEWISE_UNROLLED for (size_t i = 0; i < Columns; ++i) totals[i] += (input + at)[i];
    LANEWISE_UNROLLED for (size_t i = 0; i < Columns; ++i) out[at + static_cast<ptrdiff_t>(i)] =
        static_cast<T>(totals[i]);
  }
}

}  // namespace

template <class T>
void sum_down_columns(const RunningSums& sums) {
  const auto* input = static_cast<const T*>(sums.input);
  auto* out = static_cast<T*>(sums.out);
  size_t left = sums.columns;
  LANEWISE_ROLLED for (; left >= 4; left -= 4, input += 4, out += 4)
      sum_strip<T, 4>(input, out, sums.length, sums.stride);
  LANEWISE_ROLLED for (; left > 0; --left, ++input, ++out) sum_strip<T, 1>(input, out, sums.length, sums.stride);
}

template void sum_down_columns<float>(const RunningSums&);
template void sum_down_columns<uint32_t>(const RunningSums&);
template void sum_down_columns<uint64_t>(const RunningSums&);

}  // namespace lanewise::kernels

#include "kernels/f32/add_runs.h"

#include <algorithm>

#include "kernels/vector.h"

namespace lanewise::kernels {
namespace {

LANEWISE_INLINE void add_run(const float* term, size_t left, float* sum) {
  LANEWISE_ROLLED for (; left >= 8; left -= 8, term += 8, sum += 8) {
    pin(term);
    pin(sum);
    store(sum, load(sum) + load(term));
    store(sum + 4, load(sum + 4) + load(term + 4));
  }
  if (left >= 4) store(sum, load(sum) + load(term));
  LANEWISE_ROLLED for (size_t i = left & 4; i < left; ++i) sum[i] += term[i];
}

}  // namespace

void add_runs(const float* from, size_t count, size_t length, ptrdiff_t first, size_t stride, size_t size, float* to) {
  LANEWISE_ROLLED for (int64_t start = first; count > 0;
                       --count, from += length, start += static_cast<int64_t>(stride)) {
    const auto skipped = static_cast<size_t>(std::clamp<int64_t>(-start, 0, static_cast<int64_t>(length)));
    const auto end =
        static_cast<size_t>(std::clamp<int64_t>(static_cast<int64_t>(size) - start, 0, static_cast<int64_t>(length)));
    if (skipped >= end) continue;
    add_run(from + skipped, end - skipped, to + (static_cast<size_t>(start) + skipped));
  }
}

void add_rows(const float* from, size_t from_stride, size_t rows, size_t length, float* to, size_t to_stride) {
  LANEWISE_ROLLED for (; rows > 0; --rows, from += from_stride, to += to_stride) add_run(from, length, to);
}

}  // namespace lanewise::kernels

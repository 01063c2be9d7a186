#include "kernels/f32/add_runs.h"

#include <algorithm>

#include "kernels/vector.h"

namespace lanewise::kernels {

void add_runs(const float* from, size_t count, size_t length, ptrdiff_t first, size_t stride, size_t size, float* to) {
  LANEWISE_ROLLED for (int64_t start = first; count > 0;
                       --count, from += length, start += static_cast<int64_t>(stride)) {
    const auto skipped = static_cast<size_t>(std::clamp<int64_t>(-start, 0, static_cast<int64_t>(length)));
    const auto end =
        static_cast<size_t>(std::clamp<int64_t>(static_cast<int64_t>(size) - start, 0, static_cast<int64_t>(length)));
    const auto shift = static_cast<size_t>(start);
    size_t i = skipped;
    LANEWISE_ROLLED for (; i + 4 <= end; i += 4) store(to + (shift + i), load(to + (shift + i)) + load(from + i));
    LANEWISE_ROLLED for (; i < end; ++i) to[shift + i] += from[i];
  }
}

}  // namespace lanewise::kernels

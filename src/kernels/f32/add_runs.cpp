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
    if (skipped >= end) continue;
    const float* term = from + skipped;
    float* sum = to + (static_cast<size_t>(start) + skipped);
    size_t left = end - skipped;
    LANEWISE_ROLLED for (; left >= 8; left -= 8, term += 8, sum += 8) {
      pin(term);
      pin(sum);
      store(sum, load(sum) + load(term));
      store(sum + 4, load(sum + 4) + load(term + 4));
    }
    LANEWISE_ROLLED for (; left > 0; --left, ++sum, ++term) sum[0] += term[0];
  }
}

}  // namespace lanewise::kernels

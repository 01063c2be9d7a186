#include "kernels/f32/pool_winners.h"

#include <algorithm>
#include <cmath>

#include "kernels/vector.h"

namespace lanewise::kernels {

void find_pool_winners(const WindowReduction& reduction, const float* origin, int64_t* winners) {
  const WindowReduction r = reduction;
  LANEWISE_ROLLED for (size_t i = 0; i < r.outputs; ++i) {
    LANEWISE_ROLLED for (size_t channel = 0; channel < r.channels; channel += 4) {
      const float* first = r.input + i * r.window_stride + channel;
      F32x4 best = splat<-INFINITY>();
      I32x4 place(static_cast<int32_t>(first - origin));
      LANEWISE_ROLLED for (size_t row = 0; row < r.rows; ++row) {
        const float* at = first + row * r.row_stride;
        LANEWISE_ROLLED for (size_t column = 0; column < r.columns; ++column, at += r.column_stride) {
          place = xsimd::select(xsimd::batch_bool_cast<int32_t>(load(at) > best),
                                I32x4(static_cast<int32_t>(at - origin)), place);
          best = at_least(best, load(at));
        }
      }
      const size_t target = i * r.out_stride + channel;
      store_first(r.out + target, best, r.channels - channel);
      int32_t places[4];
      store(places, place + I32x4(0, 1, 2, 3));
      std::copy_n(places, std::min<size_t>(r.channels - channel, 4), winners + target);
    }
  }
}

}  // namespace lanewise::kernels

#pragma once

#include <utility>

#include "kernels/vector.h"

namespace lanewise::kernels {

/// Takes `count` steps, at least one. `step(i)` works `i` steps past its pointers, and `advance(n)` moves those on,
/// which happens only once in `Together` steps: a tile has so many pointers that they would cost a quarter of its
/// instructions. The test after each step keeps V8 from hoisting the next one's loads, and then spilling.
template <size_t Together, class Step, class Advance>
LANEWISE_INLINE void take_steps(size_t count, const Step& step, const Advance& advance) {
  const auto is_last = [&](size_t i) __attribute__((always_inline)) {
    step(i);
    pin(count);
    return count == i + 1;
  };
  [&]<size_t... kSteps>(std::index_sequence<kSteps...>) __attribute__((always_inline)) {
    LANEWISE_ROLLED for (; !(is_last(kSteps) || ...); count -= Together) advance(Together);
  }(std::make_index_sequence<Together>());
  advance(count);
}

}  // namespace lanewise::kernels

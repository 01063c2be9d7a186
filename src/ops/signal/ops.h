#pragma once

#include "graph/operator.h"

// The Fourier transforms, and their attributes. docs/graph-operators.md defines them.

namespace lanewise {

namespace attr {

inline constexpr Key<int64_t> signal_axis{"axis", -2};
inline constexpr Key<bool> inverse{"inverse", false};
inline constexpr Key<bool> onesided{"onesided", false};
inline constexpr Key<bool> stft_onesided{"onesided", true};

}  // namespace attr

namespace ops {

inline constexpr Op DFT{"DFT", 0, keys<attr::signal_axis, attr::inverse, attr::onesided>};
inline constexpr Op STFT{"STFT", 0, keys<attr::stft_onesided>};

}  // namespace ops

}  // namespace lanewise

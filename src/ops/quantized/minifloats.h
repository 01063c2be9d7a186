#pragma once

#include "graph/operator.h"
#include "quant/minifloat.h"

namespace lanewise {

namespace attr {

inline constexpr Key<Minifloat> minifloat{"format", Minifloat::kBfloat16};
inline constexpr Key<bool> saturate{"saturate", true};
inline constexpr Key<PowerRounding> round_mode{"round_mode", PowerRounding::kUp, "up, down, nearest"};

}  // namespace attr

namespace ops {

inline constexpr Op RoundToMinifloat{"RoundToMinifloat", 0, keys<attr::minifloat, attr::saturate, attr::round_mode>};

}  // namespace ops

}  // namespace lanewise

#pragma once

#include <algorithm>

#include "ops/op.h"

namespace lanewise {

/// The attribute `scores` of Attention, numbered as ONNX's `qk_matmul_output_mode`.
enum class ScoreStage : uint8_t { kScaled, kCapped, kMasked, kSoftmax };

}  // namespace lanewise

#pragma once

#include "ops/op.h"
#include "ops/standard/ops.h"

namespace lanewise {

/// What a Pad adds before and after each axis of its input. A negative amount crops.
struct PadAmounts {
  PadMode mode = PadMode::kConstant;
  Shape begin;
  Shape end;
  Shape output;
};

PadAmounts resolve_pad(const OpCall& call);

/// The position in [0, size) that stands for `position`, which lies outside it.
int64_t padded_source(int64_t position, int64_t size, PadMode mode);

}  // namespace lanewise

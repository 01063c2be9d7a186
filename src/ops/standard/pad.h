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

}  // namespace lanewise

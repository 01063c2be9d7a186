#pragma once

#include "kernels/int8/operands.h"
#include "platform/cpu_info.h"

namespace lanewise::kernels::tester {

/// Whether this engine's instructions are those that `dot` needs. A native build emulates them all.
inline bool can_run(int8::Dot dot) {
  if (dot == int8::Dot::kPairs) return true;
  if (dot == int8::Dot::kBoundedQuads) return cpu_info().has_bounded_dot;
  return cpu_info().can_run({true, dot == int8::Dot::kSignedQuads ? DotProduct::kSigned : DotProduct::kUnsigned});
}

}  // namespace lanewise::kernels::tester

#pragma once

#include "runtime/program.h"

namespace lanewise {

/// Sets each segment's `needs` for runs that want this much of each of the program's outputs. Returns what they need
/// of each input.
std::vector<Need> mark_needs(Program& program, std::span<const Need> outputs);

/// The most that is needed of any of the step's outputs.
Need need_of(const Segment& segment, const Step& step);

}  // namespace lanewise

#pragma once

#include "platform/cpu_info.h"

namespace lanewise {

/// Finds out how this machine's vector instructions behave. Compiled once for each build.
CpuModel probe_cpu_model();
bool probe_bounded_dot();

}  // namespace lanewise

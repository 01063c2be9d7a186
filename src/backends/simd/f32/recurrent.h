#pragma once

#include "backends/kernel.h"
#include "backends/simd/settings.h"

namespace lanewise {

/// RNN, GRU and LSTM with constant weights; null for any other node.
KernelPtr compile_recurrent(const Graph& graph, const Node& node, const SimdSettings& settings);

}  // namespace lanewise

#include "backends/simd/lowering/lower_int8.h"

#include <algorithm>

#include "backends/simd/int8/stored_bytes.h"
#include "backends/simd/lowering/fuse_int8_epilogues.h"
#include "backends/simd/lowering/unsigned_activations.h"
#include "passes/optimize/quantize_weights.h"

namespace lanewise {

void lower_int8(Graph& graph, const SimdSettings& settings) {
  const auto gives_bytes = [&](const Node& node) { return simd_int8::is_byte(graph.values[node.outputs[0]].type); };
  if (std::ranges::none_of(graph.nodes, gives_bytes)) return;
  simd_int8::make_activations_unsigned(graph);
  simd_int8::fuse_epilogues(graph, settings);
}

void quantize_weights_if_asked(Graph& graph, const SimdSettings& settings) {
  if (settings.int8_weights) quantize_weights(graph);
}

}  // namespace lanewise

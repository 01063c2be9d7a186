#include "backends/simd/lowering/ask_for_rare_kernels.h"

#include <algorithm>

#include "backends/simd/f32/choose_algorithm.h"
#include "backends/simd/lowering/compute_in_floats.h"
#include "ops/registry.h"
#include "ops/signal/ops.h"
#include "ops/standard/ops.h"

namespace lanewise {
namespace {

/// With no operand this large, the reference kernel takes less time in a thousand runs than the download does.
constexpr int64_t kLeastElements = 4096;

constexpr OpRef kRareOps[] = {ops::Tan,        ops::Asin,      ops::Acos,       ops::Atan,       ops::Atan2,
                              ops::Sinh,       ops::Cosh,      ops::Asinh,      ops::Acosh,      ops::Atanh,
                              ops::BitwiseAnd, ops::BitwiseOr, ops::BitwiseXor, ops::BitwiseNot, ops::ShiftLeft,
                              ops::ShiftRight, ops::DFT,       ops::STFT,       ops::Unique};

bool has_rare_kernel(const Graph& graph, const Node& node) {
  if (std::ranges::count(kRareOps, node.type) > 0) return true;
  if (node.is(ops::MaxPool) && node.outputs.size() > 1) return true;
  const Value& output = graph.values[node.outputs[0]];
  if (output.type == ElementType::kFloat64) return node.is(ops::MatMul) || node.has(kElementwise);
  const bool has_window =
      node.is(ops::MaxPool) || node.is(ops::AveragePool) || (node.has(kLayer) && node.has(kQuantized));
  return (has_window && output.rank() == 5) || has_wide_activations(graph, node) || is_thin_convolution(graph, node);
}

}  // namespace

void ask_for_rare_kernels(Graph& graph) {
  const auto may_be_large = [&](ValueId id) {
    return id != kNoValue && (!graph.values[id].is_static() || graph.values[id].shape->count() >= kLeastElements);
  };
  for (const Node& node : graph.nodes) {
    if (std::ranges::any_of(node.inputs, may_be_large) && has_rare_kernel(graph, node)) {
      fail_not_linked(text("the tuned kernel for ", node.describe()));
    }
  }
}

}  // namespace lanewise

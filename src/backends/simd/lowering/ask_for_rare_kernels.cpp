#include "backends/simd/lowering/ask_for_rare_kernels.h"

#include <algorithm>
#include <bit>

#include "backends/simd/f32/choose_algorithm.h"
#include "backends/simd/lowering/compute_in_floats.h"
#include "ops/registry.h"
#include "ops/standard/ops.h"

namespace lanewise {
namespace {

/// With no operand this large, the reference kernel takes less time in a thousand runs than the download does.
constexpr int64_t kLeastElements = 4096;

bool settles_for_reference = false;

constexpr OpRef kRareOps[] = {ops::Tan,
                              ops::Asin,
                              ops::Acos,
                              ops::Atan,
                              ops::Atan2,
                              ops::Sinh,
                              ops::Cosh,
                              ops::Asinh,
                              ops::Acosh,
                              ops::Atanh,
                              ops::BitwiseAnd,
                              ops::BitwiseOr,
                              ops::BitwiseXor,
                              ops::BitwiseNot,
                              ops::ShiftLeft,
                              ops::ShiftRight,
                              ops::GatherElements,
                              ops::GatherND,
                              ops::ScatterElements,
                              ops::ScatterND,
                              ops::TopK,
                              ops::Unique,
                              ops::NonMaxSuppression};

bool may_be_large(const Value& value) { return !value.is_static() || value.shape->count() >= kLeastElements; }

/// Whether a reduction is known to take axes with another between them.
bool reduces_apart(const Graph& graph, const Node& node) {
  const int rank = graph.values[node.inputs[0]].rank();
  const Constant* axes = node.input(1) == kNoValue ? nullptr : graph.values[node.inputs[1]].constant.get();
  if (!axes || rank < 3) return false;
  uint32_t named = 0;
  for (const int64_t axis : axes->load().to_ints()) named |= 1U << (axis % rank + rank) % rank;
  return named != 0 && !std::has_single_bit((named >> std::countr_zero(named)) + 1);
}

bool has_rare_kernel(const Graph& graph, const Node& node) {
  const Value& input = graph.values[node.inputs[0]];
  const Value& output = graph.values[node.outputs[0]];
  if (std::ranges::count(kRareOps, node.type) > 0 || (node.is(ops::MaxPool) && node.outputs.size() > 1)) return true;
  if (output.type == ElementType::kFloat64) return node.is(ops::MatMul) || node.has(kElementwise);
  // Text models have these on their masks and positions, which are integers with one or two axes, and short.
  const bool is_data = is_float(input.type) || input.rank() > 2;
  if (node.is(ops::NonZero)) return input.rank() > 1;
  if (node.is(ops::CumSum)) return is_data;
  if (node.has(kReduces) && !node.has(kQuantized)) return is_float(input.type) ? reduces_apart(graph, node) : is_data;
  const bool has_window =
      node.is(ops::MaxPool) || node.is(ops::AveragePool) || (node.has(kLayer) && node.has(kQuantized));
  return (has_window && output.rank() == 5) || has_wide_activations(graph, node) || is_thin_convolution(graph, node);
}

bool needs_rare_kernel(const Graph& graph, const Node& node) {
  if (node.input(0) == kNoValue) return false;
  // A chain would be fused into this, which no reference kernel can run.
  if (!node.is(ops::MatMul) && has_gemm_kernel(graph, node) && !Weights::are_constant(graph, node)) return true;
  if (settles_for_reference) return false;
  // Picking elements by position takes no longer where there are more to pick from.
  const bool is_large = may_be_large(graph.values[node.outputs[0]]) ||
                        (!node.has(kMovesElements) && may_be_large(graph.values[node.inputs[0]]));
  return is_large && has_rare_kernel(graph, node);
}

}  // namespace

void settle_for_reference_kernels(bool settles) { settles_for_reference = settles; }

void ask_for_rare_kernels(Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (needs_rare_kernel(graph, node)) fail_not_linked(text("the tuned kernel for ", node.describe()));
  }
}

}  // namespace lanewise

#include "backends/simd/kernel_choice.h"

#include <algorithm>

#include "ops/registry.h"

namespace lanewise {
namespace {

const std::vector<KernelFamily>& families() {
  static const std::vector<KernelFamily> linked = linked_kernel_families();
  return linked;
}

bool fits(KernelRow::Takes takes, const KernelRequest& request) {
  if (takes == KernelRow::Takes::kAnyType) return true;
  const ElementType type = request.input(0).type;
  if (takes == KernelRow::Takes::kFloats) return type == ElementType::kFloat32;
  return type == ElementType::kInt8 || type == ElementType::kUint8;
}

}  // namespace

KernelChoice choose_kernel(const KernelRequest& request) {
  for (const KernelFamily family : families()) {
    for (const KernelRow& row : family()) {
      if (!request.node.is(row.op) || !fits(row.takes, request)) continue;
      if (KernelPtr kernel = row.compile(request)) return {&row, std::move(kernel)};
    }
  }
  return {};
}

void check_fused_nodes_have_rows(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    const auto has_row = [&](KernelFamily family) {
      return std::ranges::count(family(), node.type, &KernelRow::op) > 0;
    };
    if (node.epilogue && std::ranges::none_of(families(), has_row))
      fail_not_linked(text("the tuned kernel for ", node.describe()));
  }
}

}  // namespace lanewise

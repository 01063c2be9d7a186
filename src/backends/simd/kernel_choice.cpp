#include "backends/simd/kernel_choice.h"

namespace lanewise {
namespace {

bool fits(KernelRow::Takes takes, const KernelRequest& request) {
  if (takes == KernelRow::Takes::kAnyType) return true;
  const ElementType type = request.input(0).type;
  if (takes == KernelRow::Takes::kFloats) return type == ElementType::kFloat32;
  return type == ElementType::kInt8 || type == ElementType::kUint8;
}

}  // namespace

KernelChoice choose_kernel(const KernelRequest& request) {
  static const std::vector<KernelFamily> families = linked_kernel_families();
  for (const KernelFamily family : families) {
    for (const KernelRow& row : family()) {
      if (!request.node.is(row.op) || !fits(row.takes, request)) continue;
      if (KernelPtr kernel = row.compile(request)) return {&row, std::move(kernel)};
    }
  }
  return {};
}

}  // namespace lanewise

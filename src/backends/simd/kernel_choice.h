#pragma once

#include <span>
#include <vector>

#include "backends/simd/kernel_request.h"

namespace lanewise {

/// One way to run an operator. kernel_table.cpp has them all.
struct KernelRow {
  enum class Takes : uint8_t { kAnyType, kFloats, kBytes };

  OpRef op;
  /// The type of the node's first input.
  Takes takes;
  /// Returns null for a form that it does not cover, which goes to the next row.
  KernelPtr (*compile)(const KernelRequest&);
};

/// Gives rows that are linked together.
using KernelFamily = std::span<const KernelRow> (*)();

/// Those that this module's profile lists, in the order in which they are asked. Defined in src/profiles.
std::vector<KernelFamily> linked_kernel_families();

struct KernelChoice {
  /// Both are null when the node is left to the next backend.
  const KernelRow* row = nullptr;
  KernelPtr kernel;
};

KernelChoice choose_kernel(const KernelRequest& request);

/// A node with an epilogue has no reference kernel, so a module without rows for its operator must refuse the graph.
void check_fused_nodes_have_rows(const Graph& graph);

}  // namespace lanewise

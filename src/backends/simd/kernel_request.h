#pragma once

#include "backends/kernel.h"
#include "backends/simd/settings.h"

namespace lanewise {

class GemmCompiler;

/// A node that wants a tuned kernel.
struct KernelRequest {
  const Graph& graph;
  const Node& node;
  const SimdSettings& settings;
  /// What the float layers of one session share. Null while a pass only asks whether there would be a kernel.
  GemmCompiler* gemms = nullptr;

  const Attributes& attributes() const { return node.attributes; }
  const Value& input(size_t index) const { return graph.values[node.inputs[index]]; }
  const Value* optional(size_t index) const { return node.input(index) == kNoValue ? nullptr : &input(index); }
  const Value& output() const { return graph.values[node.outputs[0]]; }
};

}  // namespace lanewise

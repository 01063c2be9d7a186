#pragma once

#include <span>
#include <vector>

#include "formats/onnx/frame.h"
#include "formats/onnx/source_node.h"

namespace lanewise::onnx {

/// Builds a Loop node: make one, add the body's nodes to `body()`, and call `finish`.
class LoopBuilder {
 public:
  /// `trips` and `condition` may be absent.
  LoopBuilder(Frame& outer, const Term& trips, const Term& condition, std::span<const Term> carried);

  Frame& body() { return body_; }
  /// The body's inputs: the iteration, the condition and the carried values.
  std::span<const Term> arguments() const { return arguments_; }
  const Term& iteration() const { return arguments_[0]; }
  std::span<const Term> carried() const { return arguments().subspan(2); }
  /// This iteration's slice of a value from outside.
  Term pick(const Term& outside, int64_t axis, bool backwards = false);

  /// `results` are the next carried values and then those to stack. Without a `condition`, the loop runs all its
  /// trips. Returns the last carried values and then the stacks.
  std::vector<Term> finish(std::span<const Term> results, const Term& condition = {});

 private:
  Frame& outer_;
  Frame body_;
  std::vector<ValueId> inputs_;
  std::vector<Term> arguments_;
};

/// Converts the graph in the node's attribute `name` into `frame`, and returns its outputs.
std::vector<Term> convert_subgraph(SourceNode& node, const char* name, Frame& frame, std::span<const Term> arguments);

}  // namespace lanewise::onnx

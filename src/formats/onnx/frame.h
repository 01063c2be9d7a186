#pragma once

#include <map>
#include <span>
#include <vector>

#include "formats/term.h"

namespace lanewise::onnx {

/// A graph that is being built. An ONNX subgraph may name any value around it, but the graph's own subgraphs are
/// closed, so a frame turns each such value into one more input.
class Frame {
 public:
  explicit Frame(Frame* outer = nullptr)
      : outer_(outer), builder_(graph_, outer ? Builder::Scope::kSubgraph : Builder::Scope::kMain) {}
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

  Builder& builder() { return builder_; }
  /// Adds an input. All must be added before the first `reach`.
  Term input(DataType type, const std::optional<Shape>& shape);
  /// A term of this frame or of one around it, as this frame sees it.
  Term reach(const Term& term);
  /// The values of the outer frame that `reach` has made inputs of, in their order.
  const std::vector<Term>& captured() const { return captured_; }
  /// Sets the outputs, and hands over the graph.
  Graph finish(std::span<const Term> outputs);

 private:
  Frame* outer_;
  Graph graph_;
  Builder builder_;
  std::vector<Term> captured_;
  std::map<ValueId, ValueId> inner_by_outer_;
};

}  // namespace lanewise::onnx

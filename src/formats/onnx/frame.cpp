#include "formats/onnx/frame.h"

namespace lanewise::onnx {

Term Frame::input(DataType type, const std::optional<Shape>& shape) {
  return {&builder_, builder_.input(type.element, shape), type.narrow};
}

Term Frame::reach(const Term& term) {
  if (!term || term.builder == &builder_) return term;
  if (!outer_) fail(ErrorCode::kInternal, "a value of a subgraph is used outside it");
  const Term outside = outer_->reach(term);
  const auto [entry, is_new] = inner_by_outer_.emplace(outside.id, kNoValue);
  if (is_new) {
    const Value& value = outside.value();
    entry->second = value.constant ? builder_.constant(value.constant) : builder_.input(value.type, value.shape);
    if (!value.constant) captured_.push_back(outside);
  }
  return {&builder_, entry->second, term.narrow, term.container};
}

Graph Frame::finish(std::span<const Term> outputs) {
  for (const Term& output : outputs) {
    output.value();
    graph_.outputs.push_back(reach(output).id);
  }
  return std::move(graph_);
}

}  // namespace lanewise::onnx

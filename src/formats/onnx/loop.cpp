#include "formats/onnx/loop.h"

#include "formats/onnx/optionals.h"
#include "formats/onnx/scope.h"
#include "ops/standard/ops.h"

namespace lanewise::onnx {

LoopBuilder::LoopBuilder(Frame& outer, const Term& trips, const Term& condition, std::span<const Term> carried)
    : outer_(outer), body_(&outer), inputs_{trips.id, condition.id} {
  arguments_.push_back(body_.input({ElementType::kInt64}, Shape{}));
  arguments_.push_back(body_.input({ElementType::kBool}, Shape{}));
  for (const Term& initial : carried) {
    inputs_.push_back(initial.id);
    arguments_.push_back(body_.input(initial.data_type(), std::nullopt));
    arguments_.back().container = initial.container;
  }
}

Term LoopBuilder::pick(const Term& outside, int64_t axis, bool backwards) {
  const Term index = backwards ? iteration().integer(-1) - iteration() : iteration();
  return emit(ops::Gather, {body_.reach(outside), index}, {{attr::axis, axis}});
}

std::vector<Term> LoopBuilder::finish(std::span<const Term> results, const Term& condition) {
  Builder& inner = body_.builder();
  std::vector<Term> outputs = {condition ? condition : Term{&inner, inner.scalar(ElementType::kBool, 1)}};
  outputs.insert(outputs.end(), results.begin(), results.end());
  for (size_t i = 0; i < results.size() && i < carried().size(); ++i) {
    const bool is_optional = carried()[i].container.is_optional;
    if (results[i].container.is_optional != is_optional)
      outputs[i + 1] = with_optionality(body_.reach(results[i]), is_optional);
  }
  std::vector<Graph> subgraphs;
  subgraphs.push_back(body_.finish(outputs));
  for (const Term& captured : body_.captured()) inputs_.push_back(captured.id);

  Builder& builder = outer_.builder();
  const std::vector<ValueId> ids = builder.add_with_outputs(ops::Loop, inputs_, results.size(),
                                                            {{attr::carried, carried().size()}}, std::move(subgraphs));
  std::vector<Term> terms;
  for (size_t i = 0; i < ids.size(); ++i) {
    const Term last{&builder, ids[i], results[i].narrow, outputs[i + 1].container};
    terms.push_back(with_optionality(last, results[i].container.is_optional));
  }
  return terms;
}

std::vector<Term> convert_subgraph(SourceNode& node, const char* name, Frame& frame, std::span<const Term> arguments) {
  const auto [graph, outer] = node.graph(name);
  return Scope(*outer, frame).convert(*graph, arguments);
}

}  // namespace lanewise::onnx

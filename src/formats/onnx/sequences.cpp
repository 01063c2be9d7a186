#include "formats/onnx/converters.h"
#include "formats/onnx/loop.h"
#include "formats/onnx/optionals.h"
#include "formats/onnx/scope.h"
#include "ops/standard/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

Term as_sequence(Term term) {
  term.container = {.is_sequence = true};
  return term;
}

Term empty_sequence(Builder& builder, DataType type) {
  return as_sequence({&builder, builder.add(ops::SequenceConstruct, {}, {{attr::to, type.element}}), type.narrow});
}

Term convert_empty(SourceNode& node) { return empty_sequence(node.builder(), node.data_type("dtype", {kFloat32})); }
Term convert_to_sequence(SourceNode& node) { return as_sequence(convert_unchanged(node)); }
Term convert_split(SourceNode& node) { return as_sequence(convert_with(node, {attr::axis, attr::keepdims})); }
Term convert_concat(SourceNode& node) { return convert_with(node, {attr::axis, attr::new_axis}); }

Term convert_map(SourceNode& node) {
  std::vector<Term> blanks;
  for (const ValueInfoProto& output : node.graph("body").first->outputs) {
    blanks.push_back(empty_sequence(node.builder(), data_type_of(output.data_type)));
  }
  LoopBuilder loop(node.scope().frame(), emit(ops::SequenceLength, {node.input()}), {}, blanks);
  std::vector<Term> arguments;
  for (const Term& input : node.inputs()) {
    const Term inner = loop.body().reach(input);
    arguments.push_back(input.container.is_sequence ? emit(ops::SequenceAt, {inner, loop.iteration()}) : inner);
  }
  std::vector<Term> results = convert_subgraph(node, "body", loop.body(), arguments);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = as_sequence(emit(ops::SequenceInsert, {loop.carried()[i], results[i]}));
  }
  return node.set_outputs(loop.finish(results));
}

Term convert_optional(SourceNode& node) {
  const DataType type = node.data_type("type", {kFloat32});
  if (const Term element = node.optional(0)) return with_optionality(element, true);
  const SourceNode::BoundAttribute* declared = node.find("type");
  Term empty = empty_sequence(node.builder(), type);
  empty.container = {.is_sequence = declared && declared->proto->containers == "s", .is_optional = true};
  return empty;
}

Term convert_has_element(SourceNode& node) {
  const Term input = node.optional(0);
  if (input.container.is_optional) return cast(emit(ops::SequenceLength, {input}), kBool);
  return {&node.builder(), node.builder().scalar(kBool, input ? 1 : 0)};
}

Term convert_get_element(SourceNode& node) { return with_optionality(node.input(), false); }

/// A map is a sequence in the graph, but not the one that the file means.
template <Term (*Convert)(SourceNode&)>
Term without_maps(SourceNode& node) {
  for (const Term& input : node.inputs()) {
    if (input.container.is_map) fail(ErrorCode::kUnsupported, "it takes only tensors and sequences of them, not maps");
  }
  return Convert(node);
}

constexpr Converter kConverters[] = {
    {"ConcatFromSequence", without_maps<convert_concat>, ops::ConcatFromSequence},
    {"Optional", convert_optional},
    {"OptionalGetElement", convert_get_element},
    {"OptionalHasElement", convert_has_element},
    {"SequenceAt", without_maps<convert_unchanged>, ops::SequenceAt},
    {"SequenceConstruct", without_maps<convert_to_sequence>, ops::SequenceConstruct},
    {"SequenceEmpty", convert_empty},
    {"SequenceErase", without_maps<convert_to_sequence>, ops::SequenceErase},
    {"SequenceInsert", without_maps<convert_to_sequence>, ops::SequenceInsert},
    {"SequenceLength", without_maps<convert_unchanged>, ops::SequenceLength},
    {"SequenceMap", without_maps<convert_map>},
    {"SplitToSequence", convert_split, ops::SplitToSequence},
};

}  // namespace

std::span<const Converter> sequence_converters() { return kConverters; }

}  // namespace lanewise::onnx

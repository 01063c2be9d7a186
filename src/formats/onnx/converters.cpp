#include "formats/onnx/converters.h"

#include <unordered_map>

#include "formats/onnx/import.h"
#include "ops/registry.h"

namespace lanewise::onnx {
namespace {

const std::unordered_map<std::string_view, const Converter*>& converters_by_name() {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Converter*> map;
    for (const ConverterFamily family : linked_converter_families()) {
      for (const Converter& converter : family()) map.emplace(converter.name, &converter);
    }
    return map;
  }();
  return by_name;
}

}  // namespace

const Converter* find_converter(std::string_view name) {
  const auto found = converters_by_name().find(name);
  return found == converters_by_name().end() ? nullptr : found->second;
}

std::vector<std::string_view> operator_names() {
  std::vector<std::string_view> names;
  for (const auto& entry : converters_by_name()) names.push_back(entry.first);
  return names;
}

Term convert_with(SourceNode& node, KeyList keys) {
  return node.set_outputs(emit_outputs(node.graph_op(), node.inputs(), node.output_count(), node.copy(keys)));
}

Term convert_as(SourceNode& node, std::string_view name) {
  const Converter* converter = find_converter(name);
  if (!converter) fail_not_linked(name);
  node.set_graph_op(converter->graph_op);
  return converter->convert(node);
}

Term convert_as(SourceNode& node, std::string_view name, std::vector<Term> inputs) {
  node.replace_inputs(std::move(inputs));
  return convert_as(node, name);
}

Term convert_in_float32(SourceNode& node, Term (*convert)(SourceNode&)) {
  if (node.input().type() != ElementType::kFloat64) return convert(node);
  std::vector<Term> inputs(node.inputs().begin(), node.inputs().end());
  for (Term& input : inputs) {
    if (input && input.type() == ElementType::kFloat64) input = cast(input, ElementType::kFloat32);
  }
  node.replace_inputs(std::move(inputs));
  return cast(convert(node), ElementType::kFloat64);
}

Term convert_unchanged(SourceNode& node) { return convert_with(node, {}); }

}  // namespace lanewise::onnx

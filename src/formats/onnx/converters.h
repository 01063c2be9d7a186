#pragma once

#include <span>
#include <string_view>

#include "formats/onnx/source_node.h"

namespace lanewise::onnx {

/// Writes one ONNX operator, in all its versions, in the graph's own operators.
struct Converter {
  /// With its domain, unless that is the default one.
  const char* name;
  /// Returns the first output, and sets any others on the node.
  Term (*convert)(SourceNode&);
  /// For a function that serves several operators: the graph's operator for this one, as `SourceNode::graph_op`.
  OpRef graph_op = {};
};

/// Gives the table of one source file's converters.
using ConverterFamily = std::span<const Converter> (*)();

/// Those that this module's profile lists. Defined in src/profiles.
std::vector<ConverterFamily> linked_converter_families();

/// Null for an operator that is not built in.
const Converter* find_converter(std::string_view name);

/// For an operator without attributes that the graph has as it is.
Term convert_unchanged(SourceNode& node);
/// The same, with these attributes.
Term convert_with(SourceNode& node, KeyList keys);

/// For an operator that is another one, perhaps on other inputs. That one reads the attributes.
Term convert_as(SourceNode& node, std::string_view name);
Term convert_as(SourceNode& node, std::string_view name, std::vector<Term> inputs);

/// For an operator that the graph has only in float32: narrows float64 inputs, and widens the first output again.
Term convert_in_float32(SourceNode& node, Term (*convert)(SourceNode&));
template <Term (*Convert)(SourceNode&)>
Term in_float32(SourceNode& node) {
  return convert_in_float32(node, Convert);
}

}  // namespace lanewise::onnx

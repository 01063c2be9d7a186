#pragma once

#include <span>
#include <string_view>

#include "formats/onnx/source_node.h"

namespace lanewise::onnx {

/// Spells one ONNX operator, in all its versions, in the graph's own operators.
struct Converter {
  /// With its domain, unless that is the default one.
  const char* name;
  /// Returns the first output, and sets any others on the node.
  Term (*convert)(SourceNode&);
};

/// Null for an operator that is not built in.
const Converter* find_converter(std::string_view name);

/// For an operator without attributes that the graph has under the same name.
Term convert_unchanged(SourceNode& node);
/// The same, with these attributes.
Term convert_with(SourceNode& node, std::initializer_list<const char*> attribute_names);

/// For an operator that the graph has only in float32: narrows float64 inputs, and widens the first output again.
Term convert_in_float32(SourceNode& node, Term (*convert)(SourceNode&));
template <Term (*Convert)(SourceNode&)>
Term in_float32(SourceNode& node) {
  return convert_in_float32(node, Convert);
}

// Each family's file defines its table.
std::span<const Converter> elementwise_converters();
std::span<const Converter> window_converters();
std::span<const Converter> matmul_converters();
std::span<const Converter> reduction_converters();
std::span<const Converter> normalization_converters();
std::span<const Converter> movement_converters();
std::span<const Converter> indexing_converters();
std::span<const Converter> control_flow_converters();
std::span<const Converter> quantized_converters();
std::span<const Converter> quantized_layer_converters();
std::span<const Converter> attention_converters();
std::span<const Converter> contrib_attention_converters();
std::span<const Converter> block_weight_converters();
std::span<const Converter> recurrent_converters();
std::span<const Converter> signal_converters();
std::span<const Converter> sampling_converters();
std::span<const Converter> random_converters();
std::span<const Converter> sequence_converters();

}  // namespace lanewise::onnx

#pragma once

#include "formats/onnx/source_node.h"

namespace lanewise::onnx {

/// From [batch, tokens, heads * size] to [batch, heads, tokens, size]. A tensor with four axes stays as it is.
Term split_heads(const Term& x, int64_t heads);
/// The reverse.
Term merge_heads(const Term& x);

/// Extends a mask's last axis to the list `keys`, hiding the added keys.
Term extend_mask(const Term& mask, const Term& keys);

/// The inputs of the graph's Attention, of any float type.
struct AttentionInputs {
  Term query;
  Term key;
  Term value;
  Term mask = {};
  Term key_lengths = {};
  Term offsets = {};
  Term sinks = {};
};

/// Adds the node, and returns its result. If the file's node has a fourth output, that gets the scores.
Term emit_attention(SourceNode& node, const AttentionInputs& inputs, const Attributes& attributes);

}  // namespace lanewise::onnx

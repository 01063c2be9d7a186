#pragma once

#include <optional>

#include "passes/rewriter.h"

// The sweeps of `fuse_quantized`, in their order, and what they share.

namespace lanewise::quantized {

/// Moves Dequantize past the operators that only move or compare elements, up to the arithmetic that it feeds.
bool sink_dequantize(Rewriter& rewriter, const Node& node);

/// Makes a product of dequantized operands an integer product with a float result, and folds into such a product the
/// Cast, scales, bias and Clip that follow it.
bool grow_layer(Rewriter& rewriter, const Node& node);

/// Moves Quantize back to the arithmetic that feeds it, and joins the two into an integer operator.
bool lift_quantize(Rewriter& rewriter, const Node& node);

/// Makes one Lookup of elementwise integer operators that depend on one tensor alone, such as x * sigmoid(x).
bool compose_tables(Rewriter& rewriter, const Node& node);

/// The integers of 8 or 16 bits behind a float value.
struct Stored {
  ValueId value = kNoValue;
  QuantizationPtr quantization;

  /// Nothing unless `real` comes from Dequantize or DequantizeWeights.
  static std::optional<Stored> behind(const Rewriter& rewriter, ValueId real);
  /// The same, but only with one scale.
  static std::optional<Stored> per_tensor_behind(const Rewriter& rewriter, ValueId real);
};

/// The float constant that a DequantizeWeights node stands for.
ValueId real_weights(Builder& builder, const Node& node);

/// Whether the node's outputs hold only elements of its first input, picked by position.
bool moves_elements(const Node& node);

/// Whether it is a Pad that fills with a value.
bool pads_with_value(const Node& node);

bool is_integer_layer(const Node& node);

/// The bounds of a Clip, or of the one that is fused into a node.
struct Bounds {
  double min;
  double max;

  static Bounds of(const Attributes& attributes);
  /// Makes `attributes`, which belong to a later clamp, stand for this clamp and then theirs.
  void put_before(Attributes& attributes) const;
};

}  // namespace lanewise::quantized

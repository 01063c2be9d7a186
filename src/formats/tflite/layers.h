#pragma once

// What the float and the quantized forms of convolutions, pools, products and resizes have in common.

#include "formats/tflite/operator.h"

namespace lanewise::tflite {

/// CONV_2D, DEPTHWISE_CONV_2D, CONV_3D, TRANSPOSE_CONV, CONV_3D_TRANSPOSE, FULLY_CONNECTED and BATCH_MATMUL, as the
/// graph's "Conv", "ConvTranspose" or "MatMul".
struct Layer {
  OpRef graph_op;
  /// Which inputs of the operator these are. The bias may be left out.
  size_t data_index = 0;
  size_t weights_index = 1;
  size_t bias_index = 2;
  Attributes attributes;
  Activation activation = Activation::kNone;
};

Layer layer_of(const Operator& op);

/// Bring an operand, stored or real, into the layout that `Layer::graph_op` takes. The output channels of arranged
/// weights are their first axis, except in a BATCH_MATMUL without `transpose_b`, where they are the last.
Term arrange_data(const Operator& op, Term data);
Term arrange_weights(const Operator& op, Term weights);
/// Gives the product of the arranged operands the shape of the operator's output.
Term arrange_result(const Operator& op, Term result);

/// Sets the `pads` and `output_padding` that give a transposed convolution the spatial sizes `output`. `attributes`
/// has its positive `strides`, and `spans` are the kernel's sizes with the dilations' gaps.
void set_transposed_padding(const Operator& op, size_t data_index, bool same, const Shape& spans, const Shape& output,
                            Attributes& attributes);

/// The window and `kernel` of MAX_POOL_2D, AVERAGE_POOL_2D or L2_POOL_2D.
Attributes pool_attributes(const Operator& op);
inline constexpr int kPoolActivationField = 5;

/// The graph's Resize attributes for RESIZE_BILINEAR or RESIZE_NEAREST_NEIGHBOR, whose second input is `sizes`.
Attributes resize_attributes(const Operator& op);

}  // namespace lanewise::tflite

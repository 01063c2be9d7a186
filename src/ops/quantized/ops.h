#pragma once

#include "ops/standard/ops.h"
#include "ops/vision/ops.h"
#include "quant/dynamic_range.h"
#include "quant/requantize.h"

// The operators on quantized integers, and their attributes. docs/graph-operators.md defines them.

namespace lanewise {

namespace attr {

inline constexpr Key<QuantizationPtr> input{"input"};
inline constexpr Key<QuantizationPtr> input2{"input2"};
inline constexpr Key<QuantizationPtr> weights{"weights"};
inline constexpr Key<QuantizationPtr> output{"output"};
inline constexpr Key<QuantizationPtr> hidden{"hidden"};
inline constexpr Key<QuantizationPtr> cell{"cell"};
inline constexpr Key<Rounding> rounding{"rounding", Rounding{}};
inline constexpr Key<bool> narrow_scale_product{"narrow_scale_product", false};
inline constexpr Key<Tensor> table{"table"};
inline constexpr Key<double> beta{"beta", 1};
inline constexpr Key<DynamicRule> rule{"rule", DynamicRule::kUnsigned};

inline constexpr Key<int64_t> scale_axis{"axis", 1};
/// 0 where scales are not by block.
inline constexpr Key<int64_t> block_size{"block_size", 0};
inline constexpr Key<int64_t> depth{"K"};
inline constexpr Key<int64_t> columns{"N"};
inline constexpr Key<int64_t> weight_bits{"bits", 4};
inline constexpr Key<int64_t> accuracy_level{"accuracy_level", 0};
inline constexpr Key<int64_t> table_bits{"bits", 8};
inline constexpr Key<int64_t> table_block_size{"block_size", 128};
inline constexpr Key<int64_t> gather_axis{"gather_axis", 0};
inline constexpr Key<int64_t> quantize_axis{"quantize_axis", 1};
inline constexpr Key<double> zero_point{"zero_point", 0};

}  // namespace attr

namespace ops {

inline constexpr Op Quantize{"Quantize", kElementwise | kQuantized | kRealValued,
                             keys<attr::to, attr::output, attr::min, attr::max, attr::rounding>};
inline constexpr Op Dequantize{"Dequantize", kElementwise | kQuantized | kRealValued, keys<attr::input>};
inline constexpr Op Requantize{"Requantize", kElementwise | kQuantized,
                               keys<attr::input, attr::to, attr::output, attr::min, attr::max, attr::rounding>};
inline constexpr Op Lookup{"Lookup", kElementwise | kQuantized, keys<attr::table>};
inline constexpr Op QuantizedAdd{
    "QuantizedAdd", kElementwise | kQuantized | kRealValued,
    keys<attr::input, attr::input2, attr::to, attr::output, attr::min, attr::max, attr::rounding>, &Add};
inline constexpr Op QuantizedMul{
    "QuantizedMul", kElementwise | kQuantized | kRealValued,
    keys<attr::input, attr::input2, attr::to, attr::output, attr::min, attr::max, attr::rounding>, &Mul};
inline constexpr Op QuantizedSub{
    "QuantizedSub", kElementwise | kQuantized | kRealValued,
    keys<attr::input, attr::input2, attr::to, attr::output, attr::min, attr::max, attr::rounding>, &Sub};
inline constexpr Op QuantizedPRelu{
    "QuantizedPRelu", kElementwise | kQuantized,
    keys<attr::input, attr::input2, attr::to, attr::output, attr::min, attr::max, attr::rounding>, &PRelu};
inline constexpr Op QuantizedSquaredDifference{
    "QuantizedSquaredDifference", kElementwise | kQuantized,
    keys<attr::input, attr::input2, attr::to, attr::output, attr::min, attr::max, attr::rounding>};
inline constexpr Op DynamicQuantize{"DynamicQuantize", kQuantized, keys<attr::rule, attr::axis>};
inline constexpr Op QuantizeLinear{"QuantizeLinear", kQuantized,
                                   keys<attr::scale_axis, attr::block_size, attr::to, attr::rounding, attr::output>};
inline constexpr Op DequantizeLinear{"DequantizeLinear", kQuantized,
                                     keys<attr::scale_axis, attr::block_size, attr::to, attr::rounding, attr::input>};
/// Impure only so that it is not folded into floats before `fuse_quantized` has seen it.
inline constexpr Op DequantizeWeights{"DequantizeWeights", kImpure | kQuantized, keys<attr::input>};

inline constexpr Op QuantizedConv{"QuantizedConv", kLayer | kQuantized | kRealValued,
                                  keys<attr::input, attr::weights, attr::to, attr::output, attr::min, attr::max,
                                       attr::rounding, attr::narrow_scale_product>,
                                  &Conv};
inline constexpr Op QuantizedConvTranspose{"QuantizedConvTranspose", kLayer | kQuantized | kRealValued,
                                           keys<attr::input, attr::weights, attr::to, attr::output, attr::min,
                                                attr::max, attr::rounding, attr::narrow_scale_product>,
                                           &ConvTranspose};
inline constexpr Op QuantizedMatMul{"QuantizedMatMul", kLayer | kQuantized | kRealValued,
                                    keys<attr::input, attr::weights, attr::to, attr::output, attr::min, attr::max,
                                         attr::rounding, attr::narrow_scale_product>,
                                    &MatMul};
inline constexpr Op QuantizedMean{"QuantizedMean", kReduces | kQuantized | kRealValued,
                                  keys<attr::input, attr::to, attr::output, attr::min, attr::max, attr::rounding>,
                                  &ReduceMean};
inline constexpr Op QuantizedSum{"QuantizedSum", kReduces | kQuantized | kRealValued,
                                 keys<attr::input, attr::to, attr::output, attr::min, attr::max, attr::rounding>,
                                 &ReduceSum};
inline constexpr Op QuantizedSoftmax{
    "QuantizedSoftmax", kMapsLines | kQuantized | kRealValued,
    keys<attr::beta, attr::input, attr::to, attr::output, attr::min, attr::max, attr::rounding>, &Softmax};
/// TFLite's average pool and resize round stored values away from zero, so they are not real-valued.
inline constexpr Op QuantizedAveragePool{
    "QuantizedAveragePool", kQuantized, keys<attr::input, attr::to, attr::output, attr::min, attr::max, attr::rounding>,
    &AveragePool};
inline constexpr Op QuantizedResize{"QuantizedResize", kQuantized, {}, &Resize};
inline constexpr Op QuantizedL2Norm{"QuantizedL2Norm", kQuantized,
                                    keys<attr::input, attr::to, attr::output, attr::min, attr::max, attr::rounding>};
inline constexpr Op QuantizedLSTM{
    "QuantizedLSTM", kQuantized,
    keys<attr::input, attr::weights, attr::to, attr::output, attr::min, attr::max, attr::rounding,
         attr::narrow_scale_product, attr::transpose_b, attr::hidden, attr::cell, attr::cell_clip>};
inline constexpr Op DynamicQuantizedLSTM{"DynamicQuantizedLSTM", 0,
                                         keys<attr::weights, attr::direction, attr::activations, attr::clip,
                                              attr::cell_clip, attr::linear_before_reset, attr::input_forget>};

inline constexpr Op MatMulNBits{
    "MatMulNBits", 0, keys<attr::depth, attr::columns, attr::weight_bits, attr::block_size, attr::accuracy_level>};
inline constexpr Op GatherBlockQuantized{
    "GatherBlockQuantized", 0,
    keys<attr::gather_axis, attr::quantize_axis, attr::table_block_size, attr::table_bits, attr::zero_point>};

}  // namespace ops

/// The integer operator whose `float_form` is `op`, if there is one.
OpRef quantized_form(OpRef op);

}  // namespace lanewise

#pragma once

#include <cmath>

#include "graph/operator.h"

// The operators that most models are made of, and their attributes. docs/graph-operators.md defines them.

namespace lanewise {

/// The "same" forms pad so that output = ceil(input / stride), with the odd one at the end (upper) or at the start
/// (lower), and ignore `pads`.
enum class Padding : uint8_t { kExplicit, kSameUpper, kSameLower };
enum class PadMode : uint8_t { kConstant, kReflect, kEdge, kWrap, kSymmetric };
enum class ScatterReduction : uint8_t { kNone, kAdd, kMul, kMax, kMin };
enum class Direction : uint8_t { kForward, kReverse, kBidirectional };

namespace attr {

inline constexpr Key<int64_t> axis{"axis", 0};
/// The axis of Softmax, LayerNorm, TopK and OneHot.
inline constexpr Key<int64_t> line_axis{"axis", -1};
inline constexpr Key<int64_t> flatten_axis{"axis", 1};
/// The output's type.
inline constexpr Key<ElementType> to{"to", ElementType::kFloat32};

inline constexpr Key<double> min{"min", -INFINITY};
inline constexpr Key<double> max{"max", INFINITY};
inline constexpr Key<double> alpha{"alpha", 1};
inline constexpr Key<double> slope{"alpha", 0.2};
inline constexpr Key<double> offset{"beta", 0.5};
/// A Cast that is known to lose nothing.
inline constexpr Key<bool> exact{"exact", false};

inline constexpr Key<Ints> strides{"strides"};
inline constexpr Key<Ints> dilations{"dilations"};
/// All the starts, then all the ends.
inline constexpr Key<Ints> pads{"pads"};
inline constexpr Key<Padding> padding{"padding", Padding::kExplicit};
inline constexpr Key<int64_t> groups{"groups", 1};
inline constexpr Key<Ints> output_padding{"output_padding"};
inline constexpr Key<Ints> output_shape{"output_shape"};
inline constexpr Key<Ints> kernel{"kernel"};
inline constexpr Key<bool> ceil_mode{"ceil_mode", false};
inline constexpr Key<bool> count_include_pad{"count_include_pad", false};
inline constexpr Key<double> p{"p", 2};
inline constexpr Key<bool> transpose_b{"transpose_b", false};

inline constexpr Key<bool> keepdims{"keepdims", true};
inline constexpr Key<bool> noop_with_empty_axes{"noop_with_empty_axes", false};
inline constexpr Key<bool> select_last_index{"select_last_index", false};
inline constexpr Key<bool> exclusive{"exclusive", false};
inline constexpr Key<bool> reverse{"reverse", false};
inline constexpr Key<double> epsilon{"epsilon", 1e-5};
inline constexpr Key<bool> rms{"rms", false};

inline constexpr Key<bool> allowzero{"allowzero", false};
inline constexpr Key<int64_t> start{"start", 0};
inline constexpr Key<int64_t> end{"end", INT64_MAX};
inline constexpr Key<bool> narrow_count{"narrow_count", false};
inline constexpr Key<Ints> perm{"perm"};
inline constexpr Key<PadMode> pad_mode{"mode", PadMode::kConstant, "constant, reflect, edge, wrap, symmetric"};
inline constexpr Key<int64_t> batch_dims{"batch_dims", 0};
inline constexpr Key<ScatterReduction> reduction{"reduction", ScatterReduction::kNone, "none, add, mul, max, min"};
inline constexpr Key<bool> upper{"upper", true};
inline constexpr Key<bool> largest{"largest", true};
inline constexpr Key<bool> sorted{"sorted", true};
inline constexpr Key<bool> center_point_box{"center_point_box", false};
inline constexpr Key<bool> new_axis{"new_axis", false};
inline constexpr Key<bool> may_grow{"may_grow", false};

inline constexpr Key<double> low{"low", 0};
inline constexpr Key<double> high{"high", 1};
inline constexpr Key<double> mean{"mean", 0};
inline constexpr Key<double> deviation{"scale", 1};
inline constexpr Key<Tensor> state{"state"};

inline constexpr Key<Direction> direction{"direction", Direction::kForward, "forward, reverse, bidirectional"};
inline constexpr Key<Tensor> activations{"activations"};
inline constexpr Key<double> clip{"clip", 0};
inline constexpr Key<double> cell_clip{"cell_clip", 0};
inline constexpr Key<bool> linear_before_reset{"linear_before_reset", false};
inline constexpr Key<bool> input_forget{"input_forget", false};

inline constexpr Key<int64_t> carried{"carried"};
/// The attributes that the file gives a user's operator, as a JSON object.
inline constexpr Key<std::string_view> options{"options"};

}  // namespace attr

namespace ops {

inline constexpr Op Abs{"Abs", kElementwise};
inline constexpr Op Acos{"Acos", kElementwise};
inline constexpr Op Acosh{"Acosh", kElementwise};
inline constexpr Op Asin{"Asin", kElementwise};
inline constexpr Op Asinh{"Asinh", kElementwise};
inline constexpr Op Atan{"Atan", kElementwise};
inline constexpr Op Atanh{"Atanh", kElementwise};
inline constexpr Op BitwiseNot{"BitwiseNot", kElementwise};
inline constexpr Op Ceil{"Ceil", kElementwise};
inline constexpr Op Cos{"Cos", kElementwise};
inline constexpr Op Cosh{"Cosh", kElementwise};
inline constexpr Op Erf{"Erf", kElementwise};
inline constexpr Op Exp{"Exp", kElementwise};
inline constexpr Op Floor{"Floor", kElementwise};
inline constexpr Op Gelu{"Gelu", kElementwise};
inline constexpr Op GeluTanh{"GeluTanh", kElementwise};
inline constexpr Op HardSwish{"HardSwish", kElementwise};
inline constexpr Op IsNaN{"IsNaN", kElementwise};
inline constexpr Op Log{"Log", kElementwise};
inline constexpr Op Neg{"Neg", kElementwise};
inline constexpr Op Not{"Not", kElementwise};
inline constexpr Op Reciprocal{"Reciprocal", kElementwise};
inline constexpr Op Round{"Round", kElementwise};
inline constexpr Op Sigmoid{"Sigmoid", kElementwise};
inline constexpr Op Sign{"Sign", kElementwise};
inline constexpr Op Silu{"Silu", kElementwise};
inline constexpr Op Sin{"Sin", kElementwise};
inline constexpr Op Sinh{"Sinh", kElementwise};
inline constexpr Op Softplus{"Softplus", kElementwise};
inline constexpr Op Sqrt{"Sqrt", kElementwise};
inline constexpr Op Tan{"Tan", kElementwise};
inline constexpr Op Tanh{"Tanh", kElementwise};
inline constexpr Op Cast{"Cast", kElementwise, keys<attr::to, attr::exact>};
inline constexpr Op Clip{"Clip", kElementwise, keys<attr::min, attr::max>};
inline constexpr Op Elu{"Elu", kElementwise, keys<attr::alpha>};
inline constexpr Op HardSigmoid{"HardSigmoid", kElementwise, keys<attr::slope, attr::offset>};

inline constexpr Op Add{"Add", kElementwise | kCommutes};
inline constexpr Op Mul{"Mul", kElementwise | kCommutes};
inline constexpr Op Min{"Min", kElementwise | kCommutes};
inline constexpr Op Max{"Max", kElementwise | kCommutes};
inline constexpr Op Equal{"Equal", kElementwise | kCommutes};
inline constexpr Op And{"And", kElementwise | kCommutes};
inline constexpr Op Or{"Or", kElementwise | kCommutes};
inline constexpr Op Xor{"Xor", kElementwise | kCommutes};
inline constexpr Op BitwiseAnd{"BitwiseAnd", kElementwise | kCommutes};
inline constexpr Op BitwiseOr{"BitwiseOr", kElementwise | kCommutes};
inline constexpr Op BitwiseXor{"BitwiseXor", kElementwise | kCommutes};
inline constexpr Op Sub{"Sub", kElementwise};
inline constexpr Op Div{"Div", kElementwise};
inline constexpr Op FloorDiv{"FloorDiv", kElementwise};
inline constexpr Op Mod{"Mod", kElementwise};
inline constexpr Op Fmod{"Fmod", kElementwise};
inline constexpr Op Pow{"Pow", kElementwise};
inline constexpr Op PRelu{"PRelu", kElementwise};
inline constexpr Op Atan2{"Atan2", kElementwise};
inline constexpr Op Less{"Less", kElementwise};
inline constexpr Op LessOrEqual{"LessOrEqual", kElementwise};
inline constexpr Op Greater{"Greater", kElementwise};
inline constexpr Op GreaterOrEqual{"GreaterOrEqual", kElementwise};
inline constexpr Op ShiftLeft{"ShiftLeft", kElementwise};
inline constexpr Op ShiftRight{"ShiftRight", kElementwise};
inline constexpr Op Where{"Where", kElementwise};

inline constexpr Op Conv{"Conv", kLayer, keys<attr::strides, attr::dilations, attr::pads, attr::padding, attr::groups>};
inline constexpr Op ConvTranspose{"ConvTranspose", kLayer,
                                  keys<attr::strides, attr::dilations, attr::pads, attr::padding, attr::groups,
                                       attr::output_padding, attr::output_shape>};
/// The same for float64. They are no layers, so that no pass or kernel for float32 meets them.
inline constexpr Op Float64Conv{"Float64Conv", 0, Conv.keys};
inline constexpr Op Float64ConvTranspose{"Float64ConvTranspose", 0, ConvTranspose.keys};
inline constexpr Op MatMul{"MatMul", kLayer, keys<attr::transpose_b>};
inline constexpr Op MaxPool{"MaxPool", kComparesElements,
                            keys<attr::strides, attr::dilations, attr::pads, attr::padding, attr::kernel,
                                 attr::ceil_mode, attr::count_include_pad>};
inline constexpr Op AveragePool{"AveragePool", 0,
                                keys<attr::strides, attr::dilations, attr::pads, attr::padding, attr::kernel,
                                     attr::ceil_mode, attr::count_include_pad>};
inline constexpr Op LpPool{"LpPool", 0,
                           keys<attr::strides, attr::dilations, attr::pads, attr::padding, attr::kernel,
                                attr::ceil_mode, attr::count_include_pad, attr::p>};
inline constexpr Op Det{"Det"};

inline constexpr Op ReduceSum{"ReduceSum", kReduces, keys<attr::keepdims, attr::noop_with_empty_axes>};
inline constexpr Op ReduceMean{"ReduceMean", kReduces, keys<attr::keepdims, attr::noop_with_empty_axes>};
inline constexpr Op ReduceProd{"ReduceProd", kReduces, keys<attr::keepdims, attr::noop_with_empty_axes>};
inline constexpr Op ReduceMax{"ReduceMax", kReduces | kComparesElements,
                              keys<attr::keepdims, attr::noop_with_empty_axes>};
inline constexpr Op ReduceMin{"ReduceMin", kReduces | kComparesElements,
                              keys<attr::keepdims, attr::noop_with_empty_axes>};
inline constexpr Op ArgMax{"ArgMax", kComparesElements, keys<attr::axis, attr::keepdims, attr::select_last_index>};
inline constexpr Op ArgMin{"ArgMin", kComparesElements, keys<attr::axis, attr::keepdims, attr::select_last_index>};
inline constexpr Op CumSum{"CumSum", 0, keys<attr::exclusive, attr::reverse>};
inline constexpr Op CumProd{"CumProd", 0, keys<attr::exclusive, attr::reverse>};
inline constexpr Op Softmax{"Softmax", kMapsLines, keys<attr::line_axis>};
inline constexpr Op LogSoftmax{"LogSoftmax", kMapsLines, keys<attr::line_axis>};
inline constexpr Op LayerNorm{"LayerNorm", 0, keys<attr::line_axis, attr::epsilon, attr::rms>};

inline constexpr Op Reshape{"Reshape", kView | kMovesElements, keys<attr::allowzero>};
inline constexpr Op Flatten{"Flatten", kView | kMovesElements, keys<attr::flatten_axis>};
inline constexpr Op Squeeze{"Squeeze", kView | kMovesElements};
inline constexpr Op Unsqueeze{"Unsqueeze", kView | kMovesElements};
inline constexpr Op Bitcast{"Bitcast", kView, keys<attr::to>};
inline constexpr Op Shape{"Shape", kShapeOnly, keys<attr::start, attr::end>};
inline constexpr Op Size{"Size", kShapeOnly};
inline constexpr Op Range{"Range", 0, keys<attr::narrow_count>};
inline constexpr Op Transpose{"Transpose", kMovesElements, keys<attr::perm>};
inline constexpr Op Expand{"Expand", kMovesElements};
inline constexpr Op Tile{"Tile", kMovesElements};
inline constexpr Op Slice{"Slice", kMovesElements};
inline constexpr Op Split{"Split", kMovesElements, keys<attr::axis>};
inline constexpr Op Concat{"Concat", 0, keys<attr::axis>};
inline constexpr Op Pad{"Pad", 0, keys<attr::pad_mode>};
inline constexpr Op UpdateSlice{"UpdateSlice"};

inline constexpr Op Gather{"Gather", kMovesElements, keys<attr::axis, attr::batch_dims>};
inline constexpr Op GatherElements{"GatherElements", kMovesElements, keys<attr::axis>};
inline constexpr Op GatherND{"GatherND", kMovesElements, keys<attr::batch_dims>};
inline constexpr Op ScatterElements{"ScatterElements", 0, keys<attr::axis, attr::reduction>};
inline constexpr Op ScatterND{"ScatterND", 0, keys<attr::reduction>};
inline constexpr Op OneHot{"OneHot", 0, keys<attr::line_axis>};
inline constexpr Op Trilu{"Trilu", 0, keys<attr::upper>};
inline constexpr Op TopK{"TopK", 0, keys<attr::line_axis, attr::largest, attr::sorted>};
inline constexpr Op NonZero{"NonZero", kAllocates};
inline constexpr Op Unique{"Unique", kAllocates, keys<attr::axis, attr::sorted>};
inline constexpr Op NonMaxSuppression{"NonMaxSuppression", kAllocates, keys<attr::center_point_box>};

inline constexpr Op RandomUniform{"RandomUniform", kImpure, keys<attr::low, attr::high, attr::to, attr::state>};
inline constexpr Op RandomNormal{"RandomNormal", kImpure, keys<attr::mean, attr::deviation, attr::to, attr::state>};

inline constexpr Op RNN{"RNN", 0,
                        keys<attr::direction, attr::activations, attr::clip, attr::cell_clip, attr::linear_before_reset,
                             attr::input_forget>};
inline constexpr Op GRU{"GRU", 0,
                        keys<attr::direction, attr::activations, attr::clip, attr::cell_clip, attr::linear_before_reset,
                             attr::input_forget>};
inline constexpr Op LSTM{"LSTM", 0,
                         keys<attr::direction, attr::activations, attr::clip, attr::cell_clip,
                              attr::linear_before_reset, attr::input_forget>};

inline constexpr Op SequenceConstruct{"SequenceConstruct", kAllocates, keys<attr::to>};
inline constexpr Op SequenceInsert{"SequenceInsert", kAllocates};
inline constexpr Op SequenceErase{"SequenceErase", kAllocates};
inline constexpr Op SequenceSet{"SequenceSet", kAllocates, keys<attr::may_grow>};
inline constexpr Op SequenceAt{"SequenceAt", kAllocates};
inline constexpr Op SequenceLength{"SequenceLength", kAllocates};
inline constexpr Op SplitToSequence{"SplitToSequence", kAllocates, keys<attr::axis, attr::keepdims>};
inline constexpr Op ConcatFromSequence{"ConcatFromSequence", kAllocates, keys<attr::axis, attr::new_axis>};

inline constexpr Op If{"If", kAllocates};
inline constexpr Op Loop{"Loop", kAllocates, keys<attr::carried>};

/// Any operator that `registerOperator` supplies. Each has an `OpDef` of its own.
inline constexpr Op User{"User", kImpure, keys<attr::options>};

}  // namespace ops

}  // namespace lanewise

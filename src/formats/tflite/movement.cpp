// Operators that rearrange stored elements. As in TFLite, only CONCATENATION rescales them.

#include <algorithm>
#include <numeric>

#include "formats/term.h"
#include "formats/tflite/mappings.h"
#include "formats/tflite/subgraph.h"
#include "ops/standard/ops.h"

namespace lanewise::tflite {
namespace {

using enum ElementType;

Term zero_of(const Operator& op, size_t index) { return op.input(index).scalar(stored_zero(op.input_info(index))); }

/// The reader has already made every constant dense.
void map_densify(const Operator& op, OpRef) { op.set_output(op.input(0)); }

void map_reshape(const Operator& op, OpRef) {
  if (op.has_input(1) && op.input_info(1).shape.rank() == 1) {
    return op.set_output(reshape(op.input(0), {op.input(1)}));
  }
  std::vector<int64_t> sizes = op.options.ints(0);
  // Old converters spelled a scalar so.
  if (sizes.size() == 1 && sizes[0] == 0) sizes.clear();
  const bool has_computed_sizes = op.has_input(1) && !op.options.has(0);
  op.set_output(reshape(op.input(0), {has_computed_sizes ? as_list(op.input(1)) : op.builder.ints(sizes)}));
}

void map_squeeze(const Operator& op, OpRef) {
  // An axis may be named twice.
  const int rank = op.input(0).rank();
  Shape axes;
  for (int64_t axis : op.options.ints(0)) {
    if (rank >= 0) axis = resolve_axis(axis, rank);
    if (std::ranges::count(axes, axis) == 0) axes.push_back(axis);
  }
  op.set_output(emit(ops::Squeeze, {op.input(0), axes.rank() == 0 ? Term{} : op.builder.ints(axes.span())}));
}

/// For operators whose second input is a list of numbers.
void map_with_list(const Operator& op, OpRef graph_op) {
  op.set_output(emit(graph_op, {op.input(0), as_list(op.input(1))}));
}

void map_transpose(const Operator& op, OpRef) {
  Shape order(op.constant_ints(1));
  for (int64_t& axis : order) axis = resolve_axis(axis, order.rank());
  op.set_output(transpose(op.input(0), order));
}

void map_shape(const Operator& op, OpRef) { op.set_output(dims_of(op.input(0))); }

void map_rank(const Operator& op, OpRef) { op.set_output(squeeze(rank_as_list(op.input(0)), 0)); }

void map_fill(const Operator& op, OpRef) { op.set_output(emit(ops::Expand, {op.input(1), as_list(op.input(0))})); }

void map_zeros_like(const Operator& op, OpRef) { op.set_output(filled_like(op.input(0), 0)); }

void map_range(const Operator& op, OpRef) {
  op.set_output(emit(ops::Range, {op.input(0), op.input(1), op.input(2)}, {{attr::narrow_count, true}}));
}

void map_broadcast_args(const Operator& op, OpRef) {
  const Term count = emit(ops::Max, {dim_of(op.input(0), 0), dim_of(op.input(1), 0)});
  const auto widened = [&](Term sizes) {
    const Term pads[] = {count - dim_of(sizes, 0), op.builder.ints({0})};
    return emit(ops::Pad, {sizes, concat(pads, 0), sizes.scalar(1)});
  };
  const Term left = widened(op.input(0));
  op.set_output(where(with_number(ops::Equal, left, 1), widened(op.input(1)), left));
}

void map_concatenation(const Operator& op, OpRef) {
  const QuantizationPtr& wanted = op.output_info().quantization;
  const Activation activation = op.activation(1);
  bool rescales = activation != Activation::kNone;
  for (size_t i = 0; i < op.input_count(); ++i) {
    const QuantizationPtr& given = op.input_info(i).quantization;
    rescales |= wanted && given && *wanted != *given;
  }
  std::vector<Term> parts(op.input_count());
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = rescales ? op.real(i) : op.input(i);
  // The converter lets scalars stand for lists of one.
  for (Term& part : parts) {
    if (part.rank() == 0) part = unsqueeze(part, {0});
  }
  op.set_output(op.activate(concat(parts, op.options.scalar<int32_t>(0)), activation));
}

void map_pack(const Operator& op, OpRef) {
  const auto axis = op.options.scalar<int32_t>(1);
  std::vector<Term> parts(op.input_count());
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = unsqueeze(op.input(i), {axis});
  op.set_output(concat(parts, axis));
}

std::vector<Term> split(const Operator& op, Term x, Term sizes, int64_t axis) {
  const Term inputs[] = {x, sizes};
  return emit_outputs(ops::Split, inputs, op.output_count(), {{attr::axis, axis}});
}

void set_outputs(const Operator& op, const std::vector<Term>& values) {
  for (size_t i = 0; i < values.size(); ++i) op.set_output(values[i], i);
}

void map_unpack(const Operator& op, OpRef) {
  const auto axis = op.options.scalar<int32_t>(1);
  std::vector<Term> parts = split(op, op.input(0), Term{}, axis);
  for (Term& part : parts) part = squeeze(part, axis);
  set_outputs(op, parts);
}

void map_split(const Operator& op, OpRef) { set_outputs(op, split(op, op.input(1), Term{}, op.constant_int(0))); }

/// A size of -1 takes what the others leave.
void map_split_v(const Operator& op, OpRef) {
  const int64_t axis = op.constant_int(2);
  Term sizes = as_list(op.input(1));
  if (!sizes.value().constant || std::ranges::count(op.constant_ints(1), -1) > 0) {
    const Term taken = emit(ops::ReduceSum, {with_number(ops::Max, sizes, 0)});
    const Term rest = dim_of(op.input(0), axis) - taken;
    sizes = where(with_number(ops::Equal, sizes, -1), rest, sizes);
  }
  set_outputs(op, split(op, op.input(0), sizes, axis));
}

/// From a pair for each axis to all starts, then all ends.
Term as_pads(Term pairs) { return as_list(transpose(pairs, {1, 0})); }

void map_pad(const Operator& op, OpRef) {
  const Term value = op.has_input(2) ? reshape_to(op.input(2), {}) : zero_of(op, 0);
  op.set_output(emit(ops::Pad, {op.input(0), as_pads(op.input(1)), value}));
}

void map_mirror_pad(const Operator& op, OpRef) {
  const PadMode mode = op.options.flag(0) ? PadMode::kSymmetric : PadMode::kReflect;
  op.set_output(emit(ops::Pad, {op.input(0), as_pads(op.input(1))}, {{attr::pad_mode, mode}}));
}

void map_reverse(const Operator& op, OpRef) {
  Term x = op.input(0);
  for (const int64_t axis : Shape(op.constant_ints(1))) x = flip(x, axis);
  op.set_output(x);
}

/// DEPTH_TO_SPACE and SPACE_TO_DEPTH, which swap the same two of five axes.
void map_blocks(const Operator& op, OpRef) {
  const int64_t block = op.options.scalar<int32_t>(0);
  if (block <= 0) fail(ErrorCode::kModelInvalid, "its block size is ", block);
  const Term x = op.input(0);
  const bool to_space = op.type == "DEPTH_TO_SPACE";
  const auto size = [&](int axis, OpRef scaling, int64_t factor) {
    return with_number(scaling, dim_of(x, axis), static_cast<double>(factor));
  };
  const Term batch = dim_of(x, 0);
  const Term side = op.builder.ints({block});
  const Term height = size(1, to_space ? ops::Mul : ops::Div, block);
  const Term width = size(2, to_space ? ops::Mul : ops::Div, block);
  const Term channels = size(3, to_space ? ops::Div : ops::Mul, block * block);
  const Term tiles = to_space ? reshape(x, {batch, dim_of(x, 1), dim_of(x, 2), side, size(3, ops::Div, block)})
                              : reshape(x, {batch, height, side, width, size(3, ops::Mul, block)});
  op.set_output(reshape(transpose(tiles, {0, 1, 3, 2, 4}), {batch, height, width, channels}));
}

/// The block sizes of SPACE_TO_BATCH_ND or BATCH_TO_SPACE_ND, which are for the axes from 1 on.
Shape block_shape(const Operator& op) {
  const Shape blocks(op.constant_ints(1));
  if (blocks.rank() == 0 || blocks.rank() + 2 != op.rank(0) || *std::ranges::min_element(blocks) <= 0) {
    fail(ErrorCode::kModelInvalid, "blocks of ", blocks, " do not fit an input with ", op.rank(0), " dimensions");
  }
  return blocks;
}

Term spatial_axes(TermBuilder& builder, const Shape& blocks) {
  Shape axes = blocks;
  std::iota(axes.begin(), axes.end(), 1);
  return builder.ints(axes.span());
}

/// From [batch, size, block, size, block..., channels] to [blocks..., batch, sizes..., channels].
Shape blocks_first(int count) {
  Shape order;
  for (int i = 0; i < count; ++i) order.push_back(2 * i + 2);
  order.push_back(0);
  for (int i = 0; i <= count; ++i) order.push_back(2 * i + 1);
  return order;
}

void map_space_to_batch(const Operator& op, OpRef) {
  TermBuilder& builder = op.builder;
  const Shape blocks = block_shape(op);
  const Term padded =
      emit(ops::Pad, {op.input(0), as_pads(op.input(2)), zero_of(op, 0), spatial_axes(builder, blocks)});
  std::vector<Term> divided{dim_of(padded, 0)};
  std::vector<Term> result{divided[0] * builder.ints({blocks.count()})};
  for (int i = 0; i < blocks.rank(); ++i) {
    const Term block = builder.ints({blocks[i]});
    result.push_back(dim_of(padded, i + 1) / block);
    divided.insert(divided.end(), {result.back(), block});
  }
  const Term channels = dim_of(padded, -1);
  const Term tiles = reshape(padded, {concat(divided, 0), channels});
  const Term moved = transpose(tiles, blocks_first(blocks.rank()));
  op.set_output(reshape(moved, {concat(result, 0), channels}));
}

void map_batch_to_space(const Operator& op, OpRef) {
  TermBuilder& builder = op.builder;
  const Shape blocks = block_shape(op);
  const Term x = op.input(0);
  const Term batch = dim_of(x, 0) / builder.ints({blocks.count()});
  std::vector<Term> sizes(blocks.rank());
  for (int i = 0; i < blocks.rank(); ++i) sizes[i] = dim_of(x, i + 1);
  const Term spatial = concat(sizes, 0);
  const Term channels = dim_of(x, -1);
  const Term tiles = reshape(x, {builder.ints(blocks.span()), batch, spatial, channels});
  const Shape forward = blocks_first(blocks.rank());
  Shape order = forward;
  for (int axis = 0; axis < forward.rank(); ++axis) order[static_cast<int>(forward[axis])] = axis;
  const Term grown = spatial * builder.ints(blocks.span());
  const Term whole = reshape(transpose(tiles, order), {batch, grown, channels});
  const Term crops = cast(op.input(2), kInt64);
  const Term ends = grown - pick(crops, 1, 1);
  op.set_output(emit(ops::Slice, {whole, pick(crops, 1, 0), ends, spatial_axes(builder, blocks)}));
}

constexpr Mapping kMappings[] = {
    {"BATCH_TO_SPACE_ND", map_batch_to_space},
    {"BROADCAST_ARGS", map_broadcast_args},
    {"BROADCAST_TO", map_with_list, ops::Expand},
    {"CONCATENATION", map_concatenation},
    {"DENSIFY", map_densify},
    {"DEPTH_TO_SPACE", map_blocks},
    {"EXPAND_DIMS", map_with_list, ops::Unsqueeze},
    {"FILL", map_fill},
    {"MIRROR_PAD", map_mirror_pad},
    {"PACK", map_pack},
    {"PAD", map_pad},
    {"PADV2", map_pad},
    {"RANGE", map_range},
    {"RANK", map_rank},
    {"RESHAPE", map_reshape},
    {"REVERSE_V2", map_reverse},
    {"SHAPE", map_shape},
    {"SPACE_TO_BATCH_ND", map_space_to_batch},
    {"SPACE_TO_DEPTH", map_blocks},
    {"SPLIT", map_split},
    {"SPLIT_V", map_split_v},
    {"SQUEEZE", map_squeeze},
    {"TILE", map_with_list, ops::Tile},
    {"TRANSPOSE", map_transpose},
    {"UNPACK", map_unpack},
    {"ZEROS_LIKE", map_zeros_like},
};

}  // namespace

std::span<const Mapping> movement_mappings() { return kMappings; }

}  // namespace lanewise::tflite

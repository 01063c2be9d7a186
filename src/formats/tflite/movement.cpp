// Operators that rearrange stored elements. As in TFLite, only CONCATENATION rescales them.

#include <algorithm>
#include <numeric>

#include "formats/idioms.h"
#include "formats/tflite/mappings.h"
#include "formats/tflite/subgraph.h"
#include "ops/standard/ops.h"

namespace lanewise::tflite {
namespace {

using namespace idioms;
using enum ElementType;

ValueId zero_of(const Operator& op, size_t index) {
  return op.builder.scalar_like(op.input(index), stored_zero(op.input_info(index)));
}

/// The reader has already made every constant dense.
void map_densify(const Operator& op, OpRef) { op.set_output(op.input(0)); }

void map_reshape(const Operator& op, OpRef) {
  Builder& builder = op.builder;
  if (op.has_input(1) && op.input_info(1).shape.rank() == 1) {
    return op.set_output(reshape(builder, op.input(0), {op.input(1)}));
  }
  std::vector<int64_t> sizes = op.options.ints(0);
  // Old converters spelled a scalar so.
  if (sizes.size() == 1 && sizes[0] == 0) sizes.clear();
  const bool has_computed_sizes = op.has_input(1) && !op.options.has(0);
  op.set_output(
      reshape(builder, op.input(0), {has_computed_sizes ? as_list(builder, op.input(1)) : builder.ints(sizes)}));
}

void map_squeeze(const Operator& op, OpRef) {
  // An axis may be named twice.
  const int rank = op.builder[op.input(0)].rank();
  Shape axes;
  for (int64_t axis : op.options.ints(0)) {
    if (rank >= 0) axis = resolve_axis(axis, rank);
    if (std::ranges::count(axes, axis) == 0) axes.push_back(axis);
  }
  op.set_output(
      op.builder.add(ops::Squeeze, {op.input(0), axes.rank() == 0 ? kNoValue : op.builder.ints(axes.span())}));
}

/// For operators whose second input is a list of numbers.
void map_with_list(const Operator& op, OpRef graph_op) {
  op.set_output(op.builder.add(graph_op, {op.input(0), as_list(op.builder, op.input(1))}));
}

void map_transpose(const Operator& op, OpRef) {
  Shape order(op.constant_ints(1));
  for (int64_t& axis : order) axis = resolve_axis(axis, order.rank());
  op.set_output(transpose(op.builder, op.input(0), order));
}

void map_shape(const Operator& op, OpRef) { op.set_output(op.builder.add(ops::Shape, {op.input(0)})); }

void map_rank(const Operator& op, OpRef) { op.set_output(squeeze(op.builder, rank_of(op.builder, op.input(0)), 0)); }

void map_fill(const Operator& op, OpRef) {
  op.set_output(op.builder.add(ops::Expand, {op.input(1), as_list(op.builder, op.input(0))}));
}

void map_zeros_like(const Operator& op, OpRef) { op.set_output(filled_like(op.builder, op.input(0), 0)); }

void map_range(const Operator& op, OpRef) {
  op.set_output(op.builder.add(ops::Range, {op.input(0), op.input(1), op.input(2)}, {{attr::narrow_count, true}}));
}

void map_broadcast_args(const Operator& op, OpRef) {
  Builder& builder = op.builder;
  const ValueId count = builder.add(ops::Max, {dimension(builder, op.input(0), 0), dimension(builder, op.input(1), 0)});
  const auto widened = [&](ValueId sizes) {
    const ValueId pads[] = {builder.add(ops::Sub, {count, dimension(builder, sizes, 0)}), builder.ints({0})};
    return builder.add(ops::Pad, {sizes, concat(builder, pads, 0), builder.scalar_like(sizes, 1)});
  };
  const ValueId left = widened(op.input(0));
  op.set_output(builder.add(ops::Where, {with_number(builder, ops::Equal, left, 1), widened(op.input(1)), left}));
}

void map_concatenation(const Operator& op, OpRef) {
  const QuantizationPtr& wanted = op.output_info().quantization;
  const Activation activation = op.activation(1);
  bool rescales = activation != Activation::kNone;
  for (size_t i = 0; i < op.input_count(); ++i) {
    const QuantizationPtr& given = op.input_info(i).quantization;
    rescales |= wanted && given && *wanted != *given;
  }
  std::vector<ValueId> parts(op.input_count());
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = rescales ? op.real(i) : op.input(i);
  // The converter lets scalars stand for lists of one.
  for (ValueId& part : parts) {
    if (op.builder[part].rank() == 0) part = unsqueeze(op.builder, part, 0);
  }
  op.set_output(op.activate(concat(op.builder, parts, op.options.scalar<int32_t>(0)), activation));
}

void map_pack(const Operator& op, OpRef) {
  const auto axis = op.options.scalar<int32_t>(1);
  std::vector<ValueId> parts(op.input_count());
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = unsqueeze(op.builder, op.input(i), axis);
  op.set_output(concat(op.builder, parts, axis));
}

std::vector<ValueId> split(const Operator& op, ValueId x, ValueId sizes, int64_t axis) {
  const ValueId inputs[] = {x, sizes};
  return op.builder.add_with_outputs(ops::Split, inputs, op.output_count(), {{attr::axis, axis}});
}

void set_outputs(const Operator& op, const std::vector<ValueId>& values) {
  for (size_t i = 0; i < values.size(); ++i) op.set_output(values[i], i);
}

void map_unpack(const Operator& op, OpRef) {
  const auto axis = op.options.scalar<int32_t>(1);
  std::vector<ValueId> parts = split(op, op.input(0), kNoValue, axis);
  for (ValueId& part : parts) part = squeeze(op.builder, part, axis);
  set_outputs(op, parts);
}

void map_split(const Operator& op, OpRef) { set_outputs(op, split(op, op.input(1), kNoValue, op.constant_int(0))); }

/// A size of -1 takes what the others leave.
void map_split_v(const Operator& op, OpRef) {
  Builder& builder = op.builder;
  const int64_t axis = op.constant_int(2);
  ValueId sizes = as_list(builder, op.input(1));
  if (!builder[sizes].constant || std::ranges::count(op.constant_ints(1), -1) > 0) {
    const ValueId taken = builder.add(ops::ReduceSum, {with_number(builder, ops::Max, sizes, 0)});
    const ValueId rest = builder.add(ops::Sub, {dimension(builder, op.input(0), axis), taken});
    sizes = builder.add(ops::Where, {with_number(builder, ops::Equal, sizes, -1), rest, sizes});
  }
  set_outputs(op, split(op, op.input(0), sizes, axis));
}

/// From a pair for each axis to all starts, then all ends.
ValueId as_pads(Builder& builder, ValueId pairs) { return as_list(builder, transpose(builder, pairs, {1, 0})); }

void map_pad(const Operator& op, OpRef) {
  Builder& builder = op.builder;
  const ValueId value = op.has_input(2) ? reshape_to(builder, op.input(2), {}) : zero_of(op, 0);
  op.set_output(builder.add(ops::Pad, {op.input(0), as_pads(builder, op.input(1)), value}));
}

void map_mirror_pad(const Operator& op, OpRef) {
  const PadMode mode = op.options.flag(0) ? PadMode::kSymmetric : PadMode::kReflect;
  op.set_output(op.builder.add(ops::Pad, {op.input(0), as_pads(op.builder, op.input(1))}, {{attr::pad_mode, mode}}));
}

void map_reverse(const Operator& op, OpRef) {
  ValueId x = op.input(0);
  for (const int64_t axis : Shape(op.constant_ints(1))) x = reverse(op.builder, x, axis);
  op.set_output(x);
}

/// DEPTH_TO_SPACE and SPACE_TO_DEPTH, which swap the same two of five axes.
void map_blocks(const Operator& op, OpRef) {
  Builder& builder = op.builder;
  const int64_t block = op.options.scalar<int32_t>(0);
  if (block <= 0) fail(ErrorCode::kModelInvalid, "its block size is ", block);
  const ValueId x = op.input(0);
  const bool to_space = op.type == "DEPTH_TO_SPACE";
  const auto size = [&](int axis, OpRef scaling, int64_t factor) {
    return with_number(builder, scaling, dimension(builder, x, axis), static_cast<double>(factor));
  };
  const ValueId batch = dimension(builder, x, 0);
  const ValueId side = builder.ints({block});
  const ValueId height = size(1, to_space ? ops::Mul : ops::Div, block);
  const ValueId width = size(2, to_space ? ops::Mul : ops::Div, block);
  const ValueId channels = size(3, to_space ? ops::Div : ops::Mul, block * block);
  const ValueId tiles =
      to_space ? reshape(builder, x,
                         {batch, dimension(builder, x, 1), dimension(builder, x, 2), side, size(3, ops::Div, block)})
               : reshape(builder, x, {batch, height, side, width, size(3, ops::Mul, block)});
  op.set_output(reshape(builder, transpose(builder, tiles, {0, 1, 3, 2, 4}), {batch, height, width, channels}));
}

/// The block sizes of SPACE_TO_BATCH_ND or BATCH_TO_SPACE_ND, which are for the axes from 1 on.
Shape block_shape(const Operator& op) {
  const Shape blocks(op.constant_ints(1));
  if (blocks.rank() == 0 || blocks.rank() + 2 != op.rank(0) || *std::ranges::min_element(blocks) <= 0) {
    fail(ErrorCode::kModelInvalid, "blocks of ", blocks, " do not fit an input with ", op.rank(0), " dimensions");
  }
  return blocks;
}

ValueId spatial_axes(Builder& builder, const Shape& blocks) {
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
  Builder& builder = op.builder;
  const Shape blocks = block_shape(op);
  const ValueId padded = builder.add(
      ops::Pad, {op.input(0), as_pads(builder, op.input(2)), zero_of(op, 0), spatial_axes(builder, blocks)});
  std::vector<ValueId> divided{dimension(builder, padded, 0)};
  std::vector<ValueId> result{builder.add(ops::Mul, {divided[0], builder.ints({blocks.count()})})};
  for (int i = 0; i < blocks.rank(); ++i) {
    const ValueId block = builder.ints({blocks[i]});
    result.push_back(builder.add(ops::Div, {dimension(builder, padded, i + 1), block}));
    divided.insert(divided.end(), {result.back(), block});
  }
  const ValueId channels = dimension(builder, padded, -1);
  const ValueId tiles = reshape(builder, padded, {concat(builder, divided, 0), channels});
  const ValueId moved = transpose(builder, tiles, blocks_first(blocks.rank()));
  op.set_output(reshape(builder, moved, {concat(builder, result, 0), channels}));
}

void map_batch_to_space(const Operator& op, OpRef) {
  Builder& builder = op.builder;
  const Shape blocks = block_shape(op);
  const ValueId x = op.input(0);
  const ValueId batch = builder.add(ops::Div, {dimension(builder, x, 0), builder.ints({blocks.count()})});
  std::vector<ValueId> sizes(blocks.rank());
  for (int i = 0; i < blocks.rank(); ++i) sizes[i] = dimension(builder, x, i + 1);
  const ValueId spatial = concat(builder, sizes, 0);
  const ValueId channels = dimension(builder, x, -1);
  const ValueId tiles = reshape(builder, x, {builder.ints(blocks.span()), batch, spatial, channels});
  const Shape forward = blocks_first(blocks.rank());
  Shape order = forward;
  for (int axis = 0; axis < forward.rank(); ++axis) order[static_cast<int>(forward[axis])] = axis;
  const ValueId grown = builder.add(ops::Mul, {spatial, builder.ints(blocks.span())});
  const ValueId whole = reshape(builder, transpose(builder, tiles, order), {batch, grown, channels});
  const ValueId crops = cast(builder, op.input(2), kInt64);
  const ValueId ends = builder.add(ops::Sub, {grown, pick(builder, crops, 1, 1)});
  op.set_output(builder.add(ops::Slice, {whole, pick(builder, crops, 1, 0), ends, spatial_axes(builder, blocks)}));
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

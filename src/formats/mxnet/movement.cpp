// Operators that make, reshape, slice and join tensors.

#include <algorithm>

#include "formats/idioms.h"
#include "formats/mxnet/operator.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"

namespace lanewise::mxnet {
namespace {

using namespace idioms;
using enum ElementType;
using enum Kind;

/// Besides sizes: 0 copies one, -1 is inferred, -2 copies all the rest, -3 merges two, and -4 divides one into the
/// next two numbers. With `reverse`, the codes and the input's sizes are read from the end.
ValueId reshape_by_codes(Builder& builder, ValueId x, std::vector<double> codes, bool reverse) {
  enum : int8_t { kDivide = -4, kMerge, kRest, kInfer, kCopy };
  if (reverse) std::ranges::reverse(codes);
  int64_t consumed = 0;
  const auto take = [&] {
    ++consumed;
    return dimension(builder, x, reverse ? -consumed : consumed - 1);
  };
  const auto number = [&](size_t at) {
    if (at >= codes.size() || !(codes[at] >= int{kDivide} && codes[at] <= INT32_MAX)) {
      fail(ErrorCode::kModelInvalid, "entry ", at, " of its shape is missing or has no meaning");
    }
    return static_cast<int64_t>(codes[at]);
  };
  std::vector<ValueId> sizes;
  for (size_t at = 0; at < codes.size(); ++at) {
    const int64_t code = number(at);
    if (code == kRest) {
      const int64_t bound = !reverse ? consumed : consumed > 0 ? -consumed : INT64_MAX;
      sizes.push_back(builder.add(ops::Shape, {x}, {{reverse ? attr::end : attr::start, bound}}));
    } else if (code == kMerge) {
      sizes.push_back(builder.add(ops::Mul, {take(), take()}));
    } else if (code == kDivide) {
      const ValueId whole = take();
      const Shape parts{number(at + 1), number(at + 2)};
      for (const int i : {0, 1}) {
        sizes.push_back(parts[i] == kInfer ? builder.add(ops::Div, {whole, builder.ints({parts[1 - i]})})
                                           : builder.ints({parts[i]}));
      }
      at += 2;
    } else if (code == kCopy && (reverse || std::ssize(sizes) != consumed)) {
      sizes.push_back(take());
    } else {
      sizes.push_back(builder.ints({code}));
      ++consumed;
    }
  }
  if (reverse) std::ranges::reverse(sizes);
  return builder.add(ops::Reshape, {x, concat(builder, sizes, 0)});
}

ValueId map_reshape(Operator& op, OpRef) {
  const std::vector<double> codes = op.reals("shape");
  const bool reverse = op.flag("reverse");
  // The form before `shape`, in which 0 is inferred.
  Shape target = op.ints("target_shape");
  const bool keeps_first = op.flag("keep_highest");
  if (codes.size() > size_t{3} * limits::kMaxRank)
    fail(ErrorCode::kLimitExceeded, "its shape has ", codes.size(), " entries");
  if (!codes.empty()) return reshape_by_codes(op.builder, op.input(0), codes, reverse);
  if (target.rank() == 0) fail(ErrorCode::kModelInvalid, "its attribute shape is missing");
  std::ranges::replace(target, 0, -1);
  if (keeps_first) target[0] = 0;
  return reshape_to(op.builder, op.input(0), target);
}

ValueId map_reshape_like(Operator& op, OpRef) {
  Builder& builder = op.builder;
  const auto sizes = [&](size_t input, int64_t start, int64_t end) {
    return builder.add(ops::Shape, {op.input(input)}, {{attr::start, start}, {attr::end, end}});
  };
  return reshape(
      builder, op.input(0),
      {sizes(0, 0, op.integer("lhs_begin", 0)), sizes(1, op.integer("rhs_begin", 0), op.integer("rhs_end", INT64_MAX)),
       sizes(0, op.integer("lhs_end", INT64_MAX), INT64_MAX)});
}

ValueId map_flatten(Operator& op, OpRef) {
  return op.builder.add(ops::Flatten, {op.input(0)}, {{attr::flatten_axis, 1}});
}

ValueId map_expand_dims(Operator& op, OpRef) { return unsqueeze(op.builder, op.input(0), op.integer("axis")); }

ValueId map_squeeze(Operator& op, OpRef) {
  const Shape axes = op.ints("axis");
  return at_least_list(
      op.builder,
      op.builder.add(ops::Squeeze, {op.input(0), axes.rank() > 0 ? op.builder.ints(axes.span()) : kNoValue}));
}

ValueId map_transpose(Operator& op, OpRef) {
  Shape order = op.ints("axes");
  if (order.rank() == 0) return op.builder.add(ops::Transpose, {op.input(0)});
  for (int64_t& axis : order) axis = resolve_axis(axis, order.rank());
  return transpose(op.builder, op.input(0), order);
}

ValueId map_swap_axes(Operator& op, OpRef) {
  return swap_axes(op.builder, op.input(0), op.integer("dim1", 0), op.integer("dim2", 0));
}

ValueId map_concat(Operator& op, OpRef) {
  op.ignore({"num_args"});
  return concat(op.builder, op.inputs, op.integer("dim", 1));
}

ValueId map_stack(Operator& op, OpRef) {
  op.ignore({"num_args"});
  const int64_t axis = op.integer("axis", 0);
  for (ValueId& part : op.inputs) part = unsqueeze(op.builder, part, axis);
  return concat(op.builder, op.inputs, axis);
}

ValueId map_split(Operator& op, OpRef) {
  Builder& builder = op.builder;
  const bool is_second_form = op.node.op == "_split_v2";
  const int64_t axis = op.integer("axis", 1);
  const int64_t count = is_second_form ? op.integer("sections", 0) : op.integer("num_outputs");
  const std::vector<double> starts = op.reals("indices");
  const ValueId x = op.input(0);
  std::vector<ValueId> parts;
  if (count > 0)
    parts = builder.add_with_outputs(ops::Split, std::span(&x, 1), static_cast<size_t>(count), {{attr::axis, axis}});
  for (size_t i = 0; count <= 0 && i < starts.size(); ++i) {
    const ValueId end =
        i + 1 < starts.size() ? builder.scalar(kInt64, starts[i + 1]) : builder.scalar(kInt64, INT32_MAX);
    parts.push_back(builder.add(ops::Slice, {x, as_list(builder, builder.scalar(kInt64, starts[i])),
                                             as_list(builder, end), builder.ints({axis})}));
  }
  if (parts.empty()) fail(ErrorCode::kModelInvalid, "it has no outputs");
  if (op.flag("squeeze_axis")) {
    for (ValueId& part : parts) part = squeeze(builder, part, axis);
  }
  op.later_outputs.assign(parts.begin() + 1, parts.end());
  return parts[0];
}

ValueId map_slice(Operator& op, OpRef) {
  constexpr int64_t kOpen = INT64_MAX;
  Builder& builder = op.builder;
  Shape starts = op.ints("begin", {}, kOpen);
  Shape ends = op.ints("end", {}, kOpen);
  const Shape steps = op.ints("step", Shape::filled(starts.rank(), 1), 1);
  if (ends.rank() != starts.rank() || steps.rank() != starts.rank()) {
    fail(ErrorCode::kModelInvalid, "its begin, end and step differ in length");
  }
  for (int axis = 0; axis < starts.rank(); ++axis) {
    if (starts[axis] == kOpen && steps[axis] > 0) starts[axis] = 0;
    if (ends[axis] == kOpen && steps[axis] < 0) ends[axis] = INT64_MIN;
  }
  return builder.add(ops::Slice, {op.input(0), builder.ints(starts.span()), builder.ints(ends.span()), kNoValue,
                                  builder.ints(steps.span())});
}

ValueId map_slice_axis(Operator& op, OpRef) {
  return slice(op.builder, op.input(0), op.integer("axis"), op.integer("begin"), op.integer("end", INT64_MAX));
}

ValueId sizes_at(Builder& builder, ValueId x, const Shape& axes) {
  std::vector<ValueId> sizes;
  for (const int64_t axis : axes) sizes.push_back(dimension(builder, x, axis));
  return concat(builder, sizes, 0);
}

ValueId map_slice_like(Operator& op, OpRef) {
  Builder& builder = op.builder;
  const Shape listed = op.ints("axes");
  const ValueId x = op.input(0);
  // Both tensors have their axes counted as the first one's are.
  const ValueId axes = listed.rank() == 0 ? axes_from(builder, x, 0)
                                          : builder.add(ops::Mod, {builder.ints(listed.span()), rank_of(builder, x)});
  const ValueId ends = builder.add(ops::Gather, {builder.add(ops::Shape, {op.input(1)}), axes});
  return builder.add(ops::Slice, {x, filled_like(builder, axes, 0), ends, axes});
}

ValueId map_crop(Operator& op, OpRef) {
  Builder& builder = op.builder;
  op.ignore({"num_args"});
  const Shape fixed = op.ints("h_w", {0, 0});
  const ValueId sizes = op.inputs.size() > 1 ? sizes_at(builder, op.input(1), {2, 3}) : builder.ints(fixed.span());
  ValueId starts = builder.ints(op.ints("offset", {0, 0}).span());
  if (op.flag("center_crop")) {
    starts = with_number(builder, ops::Div, builder.add(ops::Sub, {sizes_at(builder, op.input(0), {2, 3}), sizes}), 2);
  }
  return builder.add(ops::Slice, {op.input(0), starts, builder.add(ops::Add, {starts, sizes}), builder.ints({2, 3})});
}

ValueId map_pad(Operator& op, OpRef) {
  Builder& builder = op.builder;
  const auto mode = static_cast<PadMode>(op.choice("mode", {"constant", "reflect", "edge"}));
  const ValueId pairs = reshape_to(builder, real_list(builder, op.reals("pad_width")), {-1, 2});
  return builder.add(ops::Pad,
                     {op.input(0), as_list(builder, transpose(builder, pairs, {1, 0})),
                      builder.scalar_like(op.input(0), op.real("constant_value", 0))},
                     {{attr::pad_mode, mode}});
}

ValueId map_reverse(Operator& op, OpRef) {
  ValueId x = op.input(0);
  for (const int64_t axis : op.ints("axis")) x = reverse(op.builder, x, axis);
  return x;
}

ValueId map_tile(Operator& op, OpRef) {
  Builder& builder = op.builder;
  const Shape repeats = op.ints("reps");
  // Whichever is shorter, the repeats or the input's dims, gets leading ones.
  ValueId x = op.input(0);
  if (builder[x].rank() < repeats.rank())
    x = builder.add(ops::Expand, {x, builder.ints(Shape::filled(repeats.rank(), 1).span())});
  const ValueId missing = with_number(builder, ops::Sub, rank_of(builder, x), repeats.rank());
  const ValueId parts[] = {builder.add(ops::Expand, {builder.scalar(kInt64, 1), missing}),
                           builder.ints(repeats.span())};
  return builder.add(ops::Tile, {x, concat(builder, parts, 0)});
}

ValueId repeat(Builder& builder, ValueId x, int64_t axis, int64_t repeats) {
  if (repeats == 1) return x;
  const ValueId count = with_number(builder, ops::Mul, dimension(builder, x, axis), static_cast<double>(repeats));
  const ValueId sources = with_number(builder, ops::Div, count_up(builder, count), static_cast<double>(repeats));
  return builder.add(ops::Gather, {x, sources}, {{attr::axis, axis}});
}

ValueId map_repeat(Operator& op, OpRef) {
  const ValueId x = op.has("axis") ? op.input(0) : reshape_to(op.builder, op.input(0), {-1});
  return repeat(op.builder, x, op.integer("axis", 0), op.integer("repeats"));
}

ValueId map_broadcast_to(Operator& op, OpRef) {
  Shape sizes = op.ints("shape");
  std::ranges::replace(sizes, 0, 1);
  return op.builder.add(ops::Expand, {op.input(0), op.builder.ints(sizes.span())});
}

/// Broadcasts the first input's `axes` to the entries of the list `sizes`.
ValueId broadcast_axes(const Operator& op, const Shape& axes, ValueId sizes) {
  Builder& builder = op.builder;
  const ValueId ones = builder.add(ops::Expand, {builder.scalar(kInt64, 1), rank_of(builder, op.input(0))});
  return builder.add(ops::Expand,
                     {op.input(0), builder.add(ops::ScatterElements, {ones, builder.ints(axes.span()), sizes})});
}

ValueId map_broadcast_axis(Operator& op, OpRef) {
  return broadcast_axes(op, op.ints("axis"), op.builder.ints(op.ints("size").span()));
}

ValueId map_broadcast_like(Operator& op, OpRef) {
  if (!op.has("lhs_axes")) return op.builder.add(ops::Expand, {op.input(0), op.builder.add(ops::Shape, {op.input(1)})});
  return broadcast_axes(op, op.ints("lhs_axes"), sizes_at(op.builder, op.input(1), op.ints("rhs_axes")));
}

ValueId map_blocks(Operator& op, OpRef) {
  Builder& builder = op.builder;
  const int64_t block = op.integer("block_size");
  if (block < 1) fail(ErrorCode::kModelInvalid, "its block size is ", block);
  const auto side = static_cast<double>(block);
  if (op.node.op == "depth_to_space") {
    const ValueId rows = reshape_by_codes(builder, op.input(0), {0, -4, side * side, -1, 0, 0}, false);
    const ValueId tiles = reshape_by_codes(builder, rows, {0, -4, side, side, 0, 0, 0}, false);
    return reshape_by_codes(builder, transpose(builder, tiles, {0, 3, 4, 1, 5, 2}), {0, 0, -3, -3}, false);
  }
  const ValueId tiles = reshape_by_codes(builder, op.input(0), {0, 0, -4, -1, side, -4, -1, side}, false);
  const ValueId rows =
      reshape_by_codes(builder, transpose(builder, tiles, {0, 3, 5, 1, 2, 4}), {0, -3, 0, 0, 0}, false);
  return reshape_by_codes(builder, rows, {0, -3, 0, 0}, false);
}

ValueId map_shape(Operator& op, OpRef graph_op) { return as_list(op.builder, op.builder.add(graph_op, {op.input(0)})); }

ValueId map_filled_like(Operator& op, OpRef) { return filled_like(op.builder, op.input(0), op.node.op == "ones_like"); }

/// MXNet infers a size of 0, which is how recurrent layers leave the batch open. Here it broadcasts.
ValueId map_filled(Operator& op, OpRef) {
  op.ignore({"ctx"});
  Shape sizes = op.ints("shape");
  std::ranges::replace(sizes, 0, 1);
  const ValueId value = op.builder.scalar(op.type("dtype"), op.real("value", op.node.op == "_ones"));
  return op.builder.add(ops::Expand, {value, op.builder.ints(sizes.span())});
}

ValueId map_arange(Operator& op, OpRef) {
  Builder& builder = op.builder;
  op.ignore({"ctx"});
  if (op.flag("infer_range")) fail(ErrorCode::kUnsupported, "Lanewise lacks its infer_range. Use arange_like instead.");
  const bool has_stop = op.has("stop");
  const ValueId range = builder.add(ops::Range, {builder.scalar(kFloat64, has_stop ? op.real("start", 0) : 0),
                                                 builder.scalar(kFloat64, op.real(has_stop ? "stop" : "start")),
                                                 builder.scalar(kFloat64, op.real("step", 1))});
  return repeat(builder, cast(builder, range, op.type("dtype")), 0, op.integer("repeat", 1));
}

ValueId map_arange_like(Operator& op, OpRef) {
  Builder& builder = op.builder;
  op.ignore({"ctx"});
  const ValueId x = op.input(0);
  const ValueId count = op.has("axis") ? dimension(builder, x, op.integer("axis")) : builder.add(ops::Size, {x});
  const ValueId steps =
      cast(builder, with_number(builder, ops::Div, count_up(builder, count), op.real("repeat", 1)), kFloat32);
  const ValueId range =
      with_number(builder, ops::Add, with_number(builder, ops::Mul, steps, op.real("step", 1)), op.real("start", 0));
  return cast(builder, op.has("axis") ? range : reshape(builder, range, {builder.add(ops::Shape, {x})}),
              builder[x].type);
}

constexpr Mapping kMappings[] = {
    {"Concat concat _rnn_param_concat", kKeepsRank, map_concat},
    {"Crop", kKeepsRank, map_crop},
    {"Flatten flatten", kOther, map_flatten},
    {"Pad pad", kKeepsRank, map_pad},
    {"Reshape reshape", kOther, map_reshape},
    {"SliceChannel split _split_v2", kOther, map_split},
    {"SwapAxis swapaxes", kKeepsRank, map_swap_axes},
    {"_arange", kOther, map_arange},
    {"_contrib_arange_like", kOther, map_arange_like},
    {"_zeros _ones _full", kOther, map_filled},
    {"broadcast_axis broadcast_axes", kKeepsRank, map_broadcast_axis},
    {"broadcast_like", kKeepsRank, map_broadcast_like},
    {"broadcast_to", kKeepsRank, map_broadcast_to},
    {"depth_to_space space_to_depth", kKeepsRank, map_blocks},
    {"expand_dims", kOther, map_expand_dims},
    {"repeat", kOther, map_repeat},
    {"reshape_like", kOther, map_reshape_like},
    {"reverse flip", kKeepsShape, map_reverse},
    {"shape_array", kOther, map_shape, ops::Shape},
    {"size_array", kOther, map_shape, ops::Size},
    {"slice crop", kKeepsRank, map_slice},
    {"slice_axis", kKeepsRank, map_slice_axis},
    {"slice_like", kKeepsRank, map_slice_like},
    {"squeeze", kOther, map_squeeze},
    {"stack", kOther, map_stack},
    {"tile", kOther, map_tile},
    {"transpose", kKeepsRank, map_transpose},
    {"zeros_like ones_like", kKeepsShape, map_filled_like},
};

}  // namespace

std::span<const Mapping> movement_mappings() { return kMappings; }

}  // namespace lanewise::mxnet

// Operators that make, reshape, slice and join tensors.

#include <algorithm>

#include "formats/formulas.h"
#include "formats/mxnet/operator.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"

namespace lanewise::mxnet {
namespace {

using enum ElementType;
using enum Kind;

/// Besides sizes: 0 copies one, -1 is inferred, -2 copies all the rest, -3 merges two, and -4 divides one into the
/// next two numbers. With `reverse`, the codes and the input's sizes are read from the end.
Term reshape_by_codes(TermBuilder& builder, Term x, std::vector<double> codes, bool reverse) {
  enum : int8_t { kDivide = -4, kMerge, kRest, kInfer, kCopy };
  if (reverse) std::ranges::reverse(codes);
  int64_t consumed = 0;
  const auto take = [&] {
    ++consumed;
    return dim_of(x, reverse ? -consumed : consumed - 1);
  };
  const auto number = [&](size_t at) {
    if (at >= codes.size() || !(codes[at] >= int{kDivide} && codes[at] <= INT32_MAX)) {
      fail(ErrorCode::kModelInvalid, "entry ", at, " of its shape is missing or has no meaning");
    }
    return static_cast<int64_t>(codes[at]);
  };
  std::vector<Term> sizes;
  for (size_t at = 0; at < codes.size(); ++at) {
    const int64_t code = number(at);
    if (code == kRest) {
      const int64_t bound = !reverse ? consumed : consumed > 0 ? -consumed : INT64_MAX;
      sizes.push_back(emit(ops::Shape, {x}, {{reverse ? attr::end : attr::start, bound}}));
    } else if (code == kMerge) {
      sizes.push_back(take() * take());
    } else if (code == kDivide) {
      const Term whole = take();
      const Shape parts{number(at + 1), number(at + 2)};
      for (const int i : {0, 1}) {
        sizes.push_back(parts[i] == kInfer ? whole / builder.ints({parts[1 - i]}) : builder.ints({parts[i]}));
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
  return emit(ops::Reshape, {x, concat(sizes, 0)});
}

Term map_reshape(Operator& op, OpRef) {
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
  return reshape_to(op.input(0), target);
}

Term map_reshape_like(Operator& op, OpRef) {
  const auto sizes = [&](size_t input, int64_t start, int64_t end) {
    return emit(ops::Shape, {op.input(input)}, {{attr::start, start}, {attr::end, end}});
  };
  return reshape(op.input(0), {sizes(0, 0, op.integer("lhs_begin", 0)),
                               sizes(1, op.integer("rhs_begin", 0), op.integer("rhs_end", INT64_MAX)),
                               sizes(0, op.integer("lhs_end", INT64_MAX), INT64_MAX)});
}

Term map_flatten(Operator& op, OpRef) { return emit(ops::Flatten, {op.input(0)}, {{attr::flatten_axis, 1}}); }

Term map_expand_dims(Operator& op, OpRef) { return unsqueeze(op.input(0), {op.integer("axis")}); }

Term map_squeeze(Operator& op, OpRef) {
  const Shape axes = op.ints("axis");
  return at_least_list(op.builder,
                       emit(ops::Squeeze, {op.input(0), axes.rank() > 0 ? op.builder.ints(axes.span()) : Term{}}));
}

Term map_transpose(Operator& op, OpRef) {
  Shape order = op.ints("axes");
  if (order.rank() == 0) return emit(ops::Transpose, {op.input(0)});
  for (int64_t& axis : order) axis = resolve_axis(axis, order.rank());
  return transpose(op.input(0), order);
}

Term map_swap_axes(Operator& op, OpRef) { return swap_axes(op.input(0), op.integer("dim1", 0), op.integer("dim2", 0)); }

Term map_concat(Operator& op, OpRef) {
  op.ignore({"num_args"});
  return concat(op.inputs, op.integer("dim", 1));
}

Term map_stack(Operator& op, OpRef) {
  op.ignore({"num_args"});
  const int64_t axis = op.integer("axis", 0);
  for (Term& part : op.inputs) part = unsqueeze(part, {axis});
  return concat(op.inputs, axis);
}

Term map_split(Operator& op, OpRef) {
  TermBuilder& builder = op.builder;
  const bool is_second_form = op.node.op == "_split_v2";
  const int64_t axis = op.integer("axis", 1);
  const int64_t count = is_second_form ? op.integer("sections", 0) : op.integer("num_outputs");
  const std::vector<double> starts = op.reals("indices");
  const Term x = op.input(0);
  std::vector<Term> parts;
  if (count > 0) parts = emit_outputs(ops::Split, {x}, static_cast<size_t>(count), {{attr::axis, axis}});
  for (size_t i = 0; count <= 0 && i < starts.size(); ++i) {
    const Term end = i + 1 < starts.size() ? builder.scalar(kInt64, starts[i + 1]) : builder.scalar(kInt64, INT32_MAX);
    parts.push_back(
        emit(ops::Slice, {x, as_list(builder.scalar(kInt64, starts[i])), as_list(end), builder.ints({axis})}));
  }
  if (parts.empty()) fail(ErrorCode::kModelInvalid, "it has no outputs");
  if (op.flag("squeeze_axis")) {
    for (Term& part : parts) part = squeeze(part, axis);
  }
  op.later_outputs.assign(parts.begin() + 1, parts.end());
  return parts[0];
}

Term map_slice(Operator& op, OpRef) {
  constexpr int64_t kOpen = INT64_MAX;
  TermBuilder& builder = op.builder;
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
  return emit(ops::Slice, {op.input(0), builder.ints(starts.span()), builder.ints(ends.span()), Term{},
                           builder.ints(steps.span())});
}

Term map_slice_axis(Operator& op, OpRef) {
  return slice(op.input(0), op.integer("axis"), op.integer("begin"), op.integer("end", INT64_MAX));
}

Term sizes_at(Term x, const Shape& axes) {
  std::vector<Term> sizes;
  for (const int64_t axis : axes) sizes.push_back(dim_of(x, axis));
  return concat(sizes, 0);
}

Term map_slice_like(Operator& op, OpRef) {
  const Shape listed = op.ints("axes");
  const Term x = op.input(0);
  // Both tensors have their axes counted as the first one's are.
  const Term axes =
      listed.rank() == 0 ? axes_from(x, 0) : emit(ops::Mod, {op.builder.ints(listed.span()), rank_as_list(x)});
  const Term ends = emit(ops::Gather, {dims_of(op.input(1)), axes});
  return emit(ops::Slice, {x, filled_like(axes, 0), ends, axes});
}

Term map_crop(Operator& op, OpRef) {
  TermBuilder& builder = op.builder;
  op.ignore({"num_args"});
  const Shape fixed = op.ints("h_w", {0, 0});
  const Term sizes = op.inputs.size() > 1 ? sizes_at(op.input(1), {2, 3}) : builder.ints(fixed.span());
  Term starts = builder.ints(op.ints("offset", {0, 0}).span());
  if (op.flag("center_crop")) {
    starts = (sizes_at(op.input(0), {2, 3}) - sizes) / 2;
  }
  return emit(ops::Slice, {op.input(0), starts, starts + sizes, builder.ints({2, 3})});
}

Term map_pad(Operator& op, OpRef) {
  const auto mode = static_cast<PadMode>(op.choice("mode", {"constant", "reflect", "edge"}));
  const Term pairs = reshape_to(real_list(op.builder, op.reals("pad_width")), {-1, 2});
  return emit(ops::Pad,
              {op.input(0), as_list(transpose(pairs, {1, 0})), op.input(0).scalar(op.real("constant_value", 0))},
              {{attr::pad_mode, mode}});
}

Term map_reverse(Operator& op, OpRef) {
  Term x = op.input(0);
  for (const int64_t axis : op.ints("axis")) x = flip(x, axis);
  return x;
}

Term map_tile(Operator& op, OpRef) {
  TermBuilder& builder = op.builder;
  const Shape repeats = op.ints("reps");
  // Whichever is shorter, the repeats or the input's dims, gets leading ones.
  Term x = op.input(0);
  if (x.rank() < repeats.rank()) x = emit(ops::Expand, {x, builder.ints(Shape::filled(repeats.rank(), 1).span())});
  const Term missing = rank_as_list(x) - repeats.rank();
  const Term parts[] = {emit(ops::Expand, {builder.scalar(kInt64, 1), missing}), builder.ints(repeats.span())};
  return emit(ops::Tile, {x, concat(parts, 0)});
}

Term repeat(Term x, int64_t axis, int64_t repeats) {
  if (repeats == 1) return x;
  const Term count = dim_of(x, axis) * static_cast<double>(repeats);
  const Term sources = count_to(count) / static_cast<double>(repeats);
  return emit(ops::Gather, {x, sources}, {{attr::axis, axis}});
}

Term map_repeat(Operator& op, OpRef) {
  const Term x = op.has("axis") ? op.input(0) : reshape_to(op.input(0), {-1});
  return repeat(x, op.integer("axis", 0), op.integer("repeats"));
}

Term map_broadcast_to(Operator& op, OpRef) {
  Shape sizes = op.ints("shape");
  std::ranges::replace(sizes, 0, 1);
  return emit(ops::Expand, {op.input(0), op.builder.ints(sizes.span())});
}

/// Broadcasts the first input's `axes` to the entries of the list `sizes`.
Term broadcast_axes(const Operator& op, const Shape& axes, Term sizes) {
  TermBuilder& builder = op.builder;
  const Term ones = emit(ops::Expand, {builder.scalar(kInt64, 1), rank_as_list(op.input(0))});
  return emit(ops::Expand, {op.input(0), emit(ops::ScatterElements, {ones, builder.ints(axes.span()), sizes})});
}

Term map_broadcast_axis(Operator& op, OpRef) {
  return broadcast_axes(op, op.ints("axis"), op.builder.ints(op.ints("size").span()));
}

Term map_broadcast_like(Operator& op, OpRef) {
  if (!op.has("lhs_axes")) return emit(ops::Expand, {op.input(0), dims_of(op.input(1))});
  return broadcast_axes(op, op.ints("lhs_axes"), sizes_at(op.input(1), op.ints("rhs_axes")));
}

Term map_blocks(Operator& op, OpRef) {
  TermBuilder& builder = op.builder;
  const int64_t block = op.integer("block_size");
  if (block < 1) fail(ErrorCode::kModelInvalid, "its block size is ", block);
  const auto side = static_cast<double>(block);
  if (op.node.op == "depth_to_space") {
    const Term rows = reshape_by_codes(builder, op.input(0), {0, -4, side * side, -1, 0, 0}, false);
    const Term tiles = reshape_by_codes(builder, rows, {0, -4, side, side, 0, 0, 0}, false);
    return reshape_by_codes(builder, transpose(tiles, {0, 3, 4, 1, 5, 2}), {0, 0, -3, -3}, false);
  }
  const Term tiles = reshape_by_codes(builder, op.input(0), {0, 0, -4, -1, side, -4, -1, side}, false);
  const Term rows = reshape_by_codes(builder, transpose(tiles, {0, 3, 5, 1, 2, 4}), {0, -3, 0, 0, 0}, false);
  return reshape_by_codes(builder, rows, {0, -3, 0, 0}, false);
}

Term map_shape(Operator& op, OpRef graph_op) { return as_list(emit(graph_op, {op.input(0)})); }

Term map_filled_like(Operator& op, OpRef) { return filled_like(op.input(0), op.node.op == "ones_like"); }

/// MXNet infers a size of 0, which is how recurrent layers leave the batch open. Here it broadcasts.
Term map_filled(Operator& op, OpRef) {
  op.ignore({"ctx"});
  Shape sizes = op.ints("shape");
  std::ranges::replace(sizes, 0, 1);
  const Term value = op.builder.scalar(op.type("dtype"), op.real("value", op.node.op == "_ones"));
  return emit(ops::Expand, {value, op.builder.ints(sizes.span())});
}

Term map_arange(Operator& op, OpRef) {
  TermBuilder& builder = op.builder;
  op.ignore({"ctx"});
  if (op.flag("infer_range")) fail(ErrorCode::kUnsupported, "Lanewise lacks its infer_range. Use arange_like instead.");
  const bool has_stop = op.has("stop");
  const Term range = emit(ops::Range, {builder.scalar(kFloat64, has_stop ? op.real("start", 0) : 0),
                                       builder.scalar(kFloat64, op.real(has_stop ? "stop" : "start")),
                                       builder.scalar(kFloat64, op.real("step", 1))});
  return repeat(cast(range, op.type("dtype")), 0, op.integer("repeat", 1));
}

Term map_arange_like(Operator& op, OpRef) {
  op.ignore({"ctx"});
  const Term x = op.input(0);
  const Term count = op.has("axis") ? dim_of(x, op.integer("axis")) : emit(ops::Size, {x});
  const Term steps = cast(count_to(count) / op.real("repeat", 1), kFloat32);
  const Term range = steps * op.real("step", 1) + op.real("start", 0);
  return cast(op.has("axis") ? range : reshape(range, {dims_of(x)}), x.type());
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

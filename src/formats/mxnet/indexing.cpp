// Look-ups, reductions and rankings. Indices are numbers of any type, and are float32 unless one asks otherwise.

#include "formats/idioms.h"
#include "formats/mxnet/operator.h"
#include "ops/standard/ops.h"

namespace lanewise::mxnet {
namespace {

using namespace idioms;
using enum ElementType;
using enum Kind;

/// Brings indices within an axis of `x`, by clipping unless the attribute `mode` says "wrap".
ValueId bounded_indices(const Operator& op, ValueId indices, ValueId x, int64_t axis) {
  Builder& builder = op.builder;
  const ValueId size = squeeze(builder, dimension(builder, x, axis), 0);
  indices = cast(builder, indices, kInt64);
  const int mode = op.choice("mode", {"clip", "wrap", "raise"});
  if (mode != 0) return mode == 1 ? builder.add(ops::Mod, {indices, size}) : indices;
  return builder.add(ops::Min, {with_number(builder, ops::Max, indices, 0), with_number(builder, ops::Sub, size, 1)});
}

ValueId map_embedding(Operator& op, OpRef) {
  op.ignore({"dtype", "sparse_grad"});
  const ValueId table = op.weight(1, {op.integer("input_dim"), op.integer("output_dim")});
  return op.builder.add(ops::Gather, {table, bounded_indices(op, op.input(0), table, 0)});
}

ValueId map_take(Operator& op, OpRef) {
  const int64_t axis = op.integer("axis", 0);
  return op.builder.add(ops::Gather, {op.input(0), bounded_indices(op, op.input(1), op.input(0), axis)},
                        {{attr::axis, axis}});
}

ValueId map_pick(Operator& op, OpRef) {
  Builder& builder = op.builder;
  const ValueId x = op.input(0);
  const int64_t axis = op.integer("axis", -1);
  const ValueId sizes =
      builder.add(ops::ScatterElements, {builder.add(ops::Shape, {x}), builder.ints({axis}), builder.ints({1})});
  const ValueId indices = reshape(builder, bounded_indices(op, op.input(1), x, axis), {sizes});
  const ValueId picked = builder.add(ops::GatherElements, {x, indices}, {{attr::axis, axis}});
  return op.flag("keepdims") ? picked : at_least_list(builder, squeeze(builder, picked, axis));
}

/// The coordinates of each position lie along the first axis of the indices.
ValueId map_gather_nd(Operator& op, OpRef) {
  Builder& builder = op.builder;
  const ValueId indices = cast(builder, op.input(1), kInt64);
  const ValueId rows = transpose(builder, builder.add(ops::Flatten, {indices}, {{attr::flatten_axis, 1}}), {1, 0});
  const ValueId positions =
      reshape(builder, rows, {builder.add(ops::Shape, {indices}, {{attr::start, 1}}), dimension(builder, indices, 0)});
  return at_least_list(builder, builder.add(ops::GatherND, {op.input(0), positions}));
}

ValueId map_one_hot(Operator& op, OpRef) {
  Builder& builder = op.builder;
  const ElementType type = op.type("dtype");
  const ValueId indices = unsqueeze(builder, cast(builder, op.input(0), kInt64), -1);
  const ValueId matches = builder.add(ops::Equal, {indices, count_up(builder, builder.ints({op.integer("depth")}))});
  return builder.add(ops::Where, {matches, builder.scalar(type, op.real("on_value", 1)),
                                  builder.scalar(type, op.real("off_value", 0))});
}

ValueId reduce(const Operator& op, OpRef graph_op, ValueId x) {
  Builder& builder = op.builder;
  const Shape listed = op.ints("axis");
  const bool excludes = op.flag("exclude") && listed.rank() > 0;
  ValueId axes = builder.ints(listed.span());
  if (excludes) {
    // The other axes are the ones that rank first by not being listed.
    const ValueId rank = rank_of(builder, x);
    const ValueId ones = builder.add(ops::Expand, {builder.scalar(kInt64, 1), rank});
    const ValueId inputs[] = {builder.add(ops::ScatterElements, {ones, axes, filled_like(builder, axes, 0)}),
                              with_number(builder, ops::Sub, rank, listed.rank())};
    axes = builder.add_with_outputs(ops::TopK, inputs, 2)[1];
  }
  return at_least_list(builder,
                       builder.add(graph_op, {x, axes},
                                   {{attr::keepdims, op.flag("keepdims")}, {attr::noop_with_empty_axes, excludes}}));
}

ValueId map_reduce(Operator& op, OpRef graph_op) { return reduce(op, graph_op, op.input(0)); }

ValueId map_norm(Operator& op, OpRef) {
  Builder& builder = op.builder;
  const ValueId x = op.input(0);
  if (op.choice("ord", {"2", "1"}) == 1) return reduce(op, ops::ReduceSum, builder.add(ops::Abs, {x}));
  return builder.add(ops::Sqrt, {reduce(op, ops::ReduceSum, builder.add(ops::Mul, {x, x}))});
}

ValueId map_arg_extreme(Operator& op, OpRef graph_op) {
  Builder& builder = op.builder;
  const bool is_by_channel = op.node.op == "argmax_channel";
  const ValueId x = op.has("axis") || is_by_channel ? op.input(0) : reshape_to(builder, op.input(0), {-1});
  const ValueId indices = builder.add(
      graph_op, {x}, {{attr::axis, op.integer("axis", is_by_channel)}, {attr::keepdims, op.flag("keepdims")}});
  return cast(builder, at_least_list(builder, indices), builder[x].type);
}

/// topk, sort and argsort.
ValueId map_ranking(Operator& op, OpRef) {
  enum : uint8_t { kIndices, kValues };
  Builder& builder = op.builder;
  const bool is_top = op.node.op == "topk";
  const bool flattens = op.node.attributes.contains("axis") && !op.has("axis");
  const ValueId x = flattens ? reshape_to(builder, op.input(0), {-1}) : op.input(0);
  const int64_t axis = op.integer("axis", -1);
  const int64_t count = is_top ? op.integer("k", 1) : 0;
  const ValueId inputs[] = {x, count > 0 ? builder.ints({count}) : dimension(builder, x, axis)};
  const std::vector<ValueId> ranked = builder.add_with_outputs(
      ops::TopK, inputs, 2, {{attr::line_axis, axis}, {attr::largest, !op.flag("is_ascend", !is_top)}});
  const ValueId indices = cast(builder, ranked[1], op.type("dtype"));
  const int wanted = op.node.op == "sort" ? kValues : op.choice("ret_typ", {"indices", "value", "both"});
  if (wanted != kIndices) op.later_outputs = {indices};
  return wanted == kIndices ? indices : ranked[0];
}

ValueId map_cumsum(Operator& op, OpRef) {
  Builder& builder = op.builder;
  const ValueId x = op.has("axis") ? op.input(0) : reshape_to(builder, op.input(0), {-1});
  return builder.add(ops::CumSum,
                     {cast(builder, x, op.type("dtype", builder[x].type)), builder.scalar(kInt64, op.real("axis", 0))});
}

constexpr Mapping kMappings[] = {
    {"Embedding", kOther, map_embedding},
    {"argmax argmax_channel", kOther, map_arg_extreme, ops::ArgMax},
    {"argmin", kOther, map_arg_extreme, ops::ArgMin},
    {"cumsum _np_cumsum", kOther, map_cumsum},
    {"gather_nd", kOther, map_gather_nd},
    {"max max_axis", kOther, map_reduce, ops::ReduceMax},
    {"mean", kOther, map_reduce, ops::ReduceMean},
    {"min min_axis", kOther, map_reduce, ops::ReduceMin},
    {"norm", kOther, map_norm},
    {"one_hot", kOther, map_one_hot},
    {"pick", kOther, map_pick},
    {"prod", kOther, map_reduce, ops::ReduceProd},
    {"sum sum_axis", kOther, map_reduce, ops::ReduceSum},
    {"take", kOther, map_take},
    {"topk sort argsort", kOther, map_ranking},
};

}  // namespace

std::span<const Mapping> indexing_mappings() { return kMappings; }

}  // namespace lanewise::mxnet

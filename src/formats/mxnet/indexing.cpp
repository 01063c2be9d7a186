// Look-ups, reductions and rankings. Indices are numbers of any type, and are float32 unless one asks otherwise.

#include "formats/mxnet/operator.h"
#include "formats/term.h"
#include "ops/standard/ops.h"

namespace lanewise::mxnet {
namespace {

using enum ElementType;
using enum Kind;

/// Brings indices within an axis of `x`, by clipping unless the attribute `mode` says "wrap".
Term bounded_indices(const Operator& op, Term indices, Term x, int64_t axis) {
  const Term size = squeeze(dim_of(x, axis), 0);
  indices = cast(indices, kInt64);
  const int mode = op.choice("mode", {"clip", "wrap", "raise"});
  if (mode != 0) return mode == 1 ? emit(ops::Mod, {indices, size}) : indices;
  return emit(ops::Min, {with_number(ops::Max, indices, 0), size - 1});
}

Term map_embedding(Operator& op, OpRef) {
  op.ignore({"dtype", "sparse_grad"});
  const Term table = op.weight(1, {op.integer("input_dim"), op.integer("output_dim")});
  return emit(ops::Gather, {table, bounded_indices(op, op.input(0), table, 0)});
}

Term map_take(Operator& op, OpRef) {
  const int64_t axis = op.integer("axis", 0);
  return emit(ops::Gather, {op.input(0), bounded_indices(op, op.input(1), op.input(0), axis)}, {{attr::axis, axis}});
}

Term map_pick(Operator& op, OpRef) {
  TermBuilder& builder = op.builder;
  const Term x = op.input(0);
  const int64_t axis = op.integer("axis", -1);
  const Term sizes = emit(ops::ScatterElements, {dims_of(x), builder.ints({axis}), builder.ints({1})});
  const Term indices = reshape(bounded_indices(op, op.input(1), x, axis), {sizes});
  const Term picked = emit(ops::GatherElements, {x, indices}, {{attr::axis, axis}});
  return op.flag("keepdims") ? picked : at_least_list(builder, squeeze(picked, axis));
}

/// The coordinates of each position lie along the first axis of the indices.
Term map_gather_nd(Operator& op, OpRef) {
  const Term indices = cast(op.input(1), kInt64);
  const Term rows = transpose(emit(ops::Flatten, {indices}, {{attr::flatten_axis, 1}}), {1, 0});
  const Term positions = reshape(rows, {emit(ops::Shape, {indices}, {{attr::start, 1}}), dim_of(indices, 0)});
  return at_least_list(op.builder, emit(ops::GatherND, {op.input(0), positions}));
}

Term map_one_hot(Operator& op, OpRef) {
  TermBuilder& builder = op.builder;
  const ElementType type = op.type("dtype");
  const Term indices = unsqueeze(cast(op.input(0), kInt64), {-1});
  const Term matches = emit(ops::Equal, {indices, count_to(builder.ints({op.integer("depth")}))});
  return where(matches, builder.scalar(type, op.real("on_value", 1)), builder.scalar(type, op.real("off_value", 0)));
}

Term reduce(const Operator& op, OpRef graph_op, Term x) {
  TermBuilder& builder = op.builder;
  const Shape listed = op.ints("axis");
  const bool excludes = op.flag("exclude") && listed.rank() > 0;
  Term axes = builder.ints(listed.span());
  if (excludes) {
    // The other axes are the ones that rank first by not being listed.
    const Term rank = rank_as_list(x);
    const Term ones = emit(ops::Expand, {builder.scalar(kInt64, 1), rank});
    const Term inputs[] = {emit(ops::ScatterElements, {ones, axes, filled_like(axes, 0)}), rank - listed.rank()};
    axes = emit_outputs(ops::TopK, inputs, 2)[1];
  }
  return at_least_list(builder, emit(graph_op, {x, axes},
                                     {{attr::keepdims, op.flag("keepdims")}, {attr::noop_with_empty_axes, excludes}}));
}

Term map_reduce(Operator& op, OpRef graph_op) { return reduce(op, graph_op, op.input(0)); }

Term map_norm(Operator& op, OpRef) {
  const Term x = op.input(0);
  if (op.choice("ord", {"2", "1"}) == 1) return reduce(op, ops::ReduceSum, emit(ops::Abs, {x}));
  return emit(ops::Sqrt, {reduce(op, ops::ReduceSum, x * x)});
}

Term map_arg_extreme(Operator& op, OpRef graph_op) {
  const bool is_by_channel = op.node.op == "argmax_channel";
  const Term x = op.has("axis") || is_by_channel ? op.input(0) : reshape_to(op.input(0), {-1});
  const Term indices =
      emit(graph_op, {x}, {{attr::axis, op.integer("axis", is_by_channel)}, {attr::keepdims, op.flag("keepdims")}});
  return cast(at_least_list(op.builder, indices), x.type());
}

/// topk, sort and argsort.
Term map_ranking(Operator& op, OpRef) {
  enum : uint8_t { kIndices, kValues };
  const bool is_top = op.node.op == "topk";
  const bool flattens = op.node.attributes.contains("axis") && !op.has("axis");
  const Term x = flattens ? reshape_to(op.input(0), {-1}) : op.input(0);
  const int64_t axis = op.integer("axis", -1);
  const int64_t count = is_top ? op.integer("k", 1) : 0;
  const Term inputs[] = {x, count > 0 ? op.builder.ints({count}) : dim_of(x, axis)};
  const std::vector<Term> ranked =
      emit_outputs(ops::TopK, inputs, 2, {{attr::line_axis, axis}, {attr::largest, !op.flag("is_ascend", !is_top)}});
  const Term indices = cast(ranked[1], op.type("dtype"));
  const int wanted = op.node.op == "sort" ? kValues : op.choice("ret_typ", {"indices", "value", "both"});
  if (wanted != kIndices) op.later_outputs = {indices};
  return wanted == kIndices ? indices : ranked[0];
}

Term map_cumsum(Operator& op, OpRef) {
  const Term x = op.has("axis") ? op.input(0) : reshape_to(op.input(0), {-1});
  return emit(ops::CumSum, {cast(x, op.type("dtype", x.type())), op.builder.scalar(kInt64, op.real("axis", 0))});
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

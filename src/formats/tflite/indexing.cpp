// Slices, gathers and scatters.

#include <bit>
#include <limits>

#include "formats/idioms.h"
#include "formats/tflite/mappings.h"
#include "ops/standard/ops.h"

namespace lanewise::tflite {
namespace {

using namespace idioms;
using enum ElementType;

/// A size of -1 runs to the end of its axis.
void map_slice(const Operator& op, OpRef) {
  Builder& builder = op.builder;
  const ValueId starts = as_list(builder, op.input(1));
  const ValueId sizes = as_list(builder, op.input(2));
  const ValueId open = with_number(builder, ops::Less, sizes, 0);
  const ValueId lengths = builder.add(ops::Where, {open, builder.ints({INT32_MAX}), sizes});
  op.set_output(builder.add(ops::Slice, {op.input(0), starts, builder.add(ops::Add, {starts, lengths})}));
}

/// NumPy's indexing. Axes after an ellipsis are counted from the end, so the input's rank need not be known.
void map_strided_slice(const Operator& op, OpRef) {
  enum : uint8_t { kBeginMask, kEndMask, kEllipsisMask, kNewAxisMask, kShrinkMask, kEndIsOffset };
  Builder& builder = op.builder;
  const std::vector<int64_t> strides = op.constant_ints(3);
  const auto count = static_cast<int>(strides.size());
  if (count > 2 * limits::kMaxRank) fail(ErrorCode::kLimitExceeded, "it has ", count, " indices");
  const auto mask = [&](int field) { return op.options.scalar<uint32_t>(field) & ((1U << count) - 1); };
  const auto has = [&](int field, int index) { return (mask(field) >> index & 1) != 0; };
  if (std::popcount(mask(kEllipsisMask)) > 1) fail(ErrorCode::kModelInvalid, "it has more than one ellipsis");
  const int ellipsis = std::countr_zero(mask(kEllipsisMask));
  const ValueId begins = as_list(builder, op.input(1));
  ValueId ends = as_list(builder, op.input(2));
  if (op.options.flag(kEndIsOffset)) ends = builder.add(ops::Add, {begins, ends});
  // The axis of the input that an index is for.
  const auto axis_of = [&](int index) {
    const uint32_t real = ~mask(kNewAxisMask) & ((1U << count) - 1);
    return index < ellipsis ? std::popcount(real & ((1U << index) - 1)) : -std::popcount(real >> index);
  };

  std::vector<ValueId> firsts;
  std::vector<ValueId> lasts;
  std::vector<int64_t> axes;
  std::vector<int64_t> steps;
  for (int i = 0; i < count; ++i) {
    if (i == ellipsis || has(kNewAxisMask, i) || has(kShrinkMask, i)) continue;
    if (has(kBeginMask, i) && has(kEndMask, i) && strides[i] == 1) continue;
    const bool rises = strides[i] > 0;
    firsts.push_back(has(kBeginMask, i) ? builder.ints({rises ? 0 : -1}) : slice(builder, begins, 0, i, i + 1));
    ValueId last = has(kEndMask, i) ? builder.ints({rises ? INT64_MAX : INT64_MIN}) : slice(builder, ends, 0, i, i + 1);
    if (!rises && !has(kBeginMask, i)) {
      // Going down from before the first element takes nothing, where the graph's Slice would start at that element.
      const ValueId lowest = builder.add(ops::Neg, {dimension(builder, op.input(0), axis_of(i))});
      last = builder.add(ops::Where, {builder.add(ops::Less, {firsts.back(), lowest}), builder.ints({0}), last});
    }
    lasts.push_back(last);
    axes.push_back(axis_of(i));
    steps.push_back(strides[i]);
  }
  ValueId x = op.input(0);
  if (!axes.empty()) {
    x = builder.add(ops::Slice, {x, concat(builder, firsts, 0), concat(builder, lasts, 0), builder.ints(axes),
                                 builder.ints(steps)});
  }

  int finished = 0;
  for (int i = 0; i < count; ++i) {
    if (i == ellipsis) continue;
    if (has(kNewAxisMask, i)) {
      x = unsqueeze(builder, x, i < ellipsis ? finished : axis_of(i) - 1);
    } else if (has(kShrinkMask, i)) {
      const ValueId position = has(kBeginMask, i) ? builder.scalar(kInt64, 0) : pick(builder, begins, 0, i);
      x = builder.add(ops::Gather, {x, position}, {{attr::axis, i < ellipsis ? finished : axis_of(i)}});
      continue;
    }
    ++finished;
  }
  op.set_output(x);
}

void map_gather(const Operator& op, OpRef) {
  int64_t batch_dims = op.options.scalar<int32_t>(1);
  if (batch_dims < 0) batch_dims += op.rank(1);
  op.set_output(op.builder.add(ops::Gather, {op.input(0), op.input(1)},
                               {{attr::axis, op.options.scalar<int32_t>(0)}, {attr::batch_dims, batch_dims}}));
}

void map_gather_nd(const Operator& op, OpRef) {
  op.set_output(op.builder.add(ops::GatherND, {op.input(0), op.input(1)}));
}

/// A quantized table stays so, and only the rows that are asked for become real.
void map_embedding_lookup(const Operator& op, OpRef) {
  Builder& builder = op.builder;
  const QuantizationPtr& quantization = op.input_info(1).quantization;
  const bool becomes_real = quantization && op.output_info().type == kFloat32;
  const bool has_row_scales = becomes_real && (!quantization->is_per_axis() || quantization->axis == 0);
  const ValueId table = op.output_info().type == kFloat32 && !has_row_scales ? op.real(1) : op.input(1);
  const ValueId rows = builder.add(ops::Gather, {table, op.input(0)});
  if (!has_row_scales) return op.set_output(rows);

  Shape shape = Shape::filled(op.rank(1), 1);
  shape[0] = std::ssize(quantization->scales);
  ValueId scales = builder.constant(Tensor::copy_of(kFloat32, shape, quantization->scales.data()));
  if (quantization->is_per_axis()) scales = builder.add(ops::Gather, {scales, op.input(0)});
  // The table is symmetric, and signed even where old files call it uint8.
  const ValueId signed_rows =
      builder[rows].type == kUint8 ? builder.add(ops::Bitcast, {rows}, {{attr::to, kInt8}}) : rows;
  op.set_output(builder.add(ops::Mul, {cast(builder, signed_rows, kFloat32), scales}));
}

void map_one_hot(const Operator& op, OpRef) {
  Builder& builder = op.builder;
  const int rank = op.rank(0) + 1;
  const int axis = resolve_axis(op.options.scalar<int32_t>(0), rank);
  Shape along = Shape::filled(rank, 1);
  along[axis] = 0;
  // Unlike the graph's OneHot, a negative index matches nothing.
  ValueId classes = count_up(builder, op.input(1));
  if (axis + 1 < rank) classes = reshape_to(builder, classes, along.slice(axis, rank));
  const ValueId indices = unsqueeze(builder, cast(builder, op.input(0), kInt64), axis);
  op.set_output(builder.add(ops::Where, {builder.add(ops::Equal, {indices, classes}), op.input(2), op.input(3)}));
}

void map_where(const Operator& op, OpRef) {
  op.set_output(transpose(op.builder, op.builder.add(ops::NonZero, {op.input(0)}), {1, 0}));
}

void map_unique(const Operator& op, OpRef) {
  const ValueId x = op.input(0);
  const std::vector<ValueId> outputs =
      op.builder.add_with_outputs(ops::Unique, std::span(&x, 1), 3, {{attr::sorted, false}});
  op.set_output(outputs[0], 0);
  op.set_output(outputs[2], 1);
}

void map_scatter_nd(const Operator& op, OpRef) {
  Builder& builder = op.builder;
  const ElementType type = builder[op.input(1)].type;
  const ValueId updates = type == kBool ? cast(builder, op.input(1), kInt32) : op.input(1);
  const ValueId zeros = builder.add(ops::Expand, {builder.scalar_like(updates, 0), as_list(builder, op.input(2))});
  const ValueId sums =
      builder.add(ops::ScatterND, {zeros, op.input(0), updates}, {{attr::reduction, ScatterReduction::kAdd}});
  op.set_output(cast(builder, sums, type));
}

void map_sparse_to_dense(const Operator& op, OpRef) {
  Builder& builder = op.builder;
  const ValueId indices = op.rank(0) == 2 ? op.input(0) : reshape_to(builder, op.input(0), {-1, 1});
  const ValueId background = builder.add(ops::Expand, {op.input(3), as_list(builder, op.input(1))});
  const ValueId values = builder.add(ops::Expand, {op.input(2), dimension(builder, indices, 0)});
  op.set_output(builder.add(ops::ScatterND, {background, indices, values}));
}

template <ScatterReduction Reduction>
void map_segments(const Operator& op, OpRef) {
  using enum ScatterReduction;
  Builder& builder = op.builder;
  const ValueId x = op.input(0);
  const ValueId ids = cast(builder, op.input(1), kInt64);
  const ValueId count =
      op.has_input(2)
          ? as_list(builder, op.input(2))
          : with_number(builder, ops::Max, with_number(builder, ops::Add, builder.add(ops::ReduceMax, {ids}), 1), 0);

  const double largest = builder[x].type == kFloat32 ? std::numeric_limits<float>::max() : INT32_MAX;
  const double lowest = builder[x].type == kFloat32 ? -largest : INT32_MIN;
  const double neutral = Reduction == kAdd ? 0 : Reduction == kMul ? 1 : Reduction == kMin ? largest : lowest;
  // Negative ids are dropped: they go to an extra segment at the end.
  const ValueId sizes[] = {with_number(builder, ops::Add, count, 1),
                           builder.add(ops::Shape, {x}, {{attr::start, op.rank(1)}})};
  const ValueId start = builder.add(ops::Expand, {builder.scalar_like(x, neutral), concat(builder, sizes, 0)});
  const ValueId indices = unsqueeze(builder, with_number(builder, ops::Max, ids, -1), -1);
  op.set_output(
      slice(builder, builder.add(ops::ScatterND, {start, indices, x}, {{attr::reduction, Reduction}}), 0, 0, -1));
}

void map_update_slice(const Operator& op, OpRef) {
  op.set_output(op.builder.add(ops::UpdateSlice, {op.input(0), op.input(1), op.input(2)}));
}

ValueId on_diagonal(Builder& builder, ValueId rows, ValueId columns) {
  return builder.add(ops::Equal, {unsqueeze(builder, count_up(builder, rows), 1), count_up(builder, columns)});
}

void map_matrix_diag(const Operator& op, OpRef) {
  Builder& builder = op.builder;
  const ValueId x = op.input(0);
  const ValueId size = dimension(builder, x, -1);
  op.set_output(builder.add(ops::Where,
                            {on_diagonal(builder, size, size), unsqueeze(builder, x, -1), builder.scalar_like(x, 0)}));
}

void map_matrix_set_diag(const Operator& op, OpRef) {
  Builder& builder = op.builder;
  const ValueId x = op.input(0);
  const ValueId rows = dimension(builder, x, -2);
  const ValueId pads[] = {builder.ints({0}), builder.add(ops::Sub, {rows, dimension(builder, op.input(1), -1)})};
  const ValueId by_row = builder.add(ops::Pad, {op.input(1), concat(builder, pads, 0), kNoValue, builder.ints({-1})});
  const ValueId diagonal = on_diagonal(builder, rows, dimension(builder, x, -1));
  op.set_output(builder.add(ops::Where, {diagonal, unsqueeze(builder, by_row, -1), x}));
}

void map_reverse_sequence(const Operator& op, OpRef) {
  Builder& builder = op.builder;
  const ValueId x = op.input(0);
  const int rank = op.rank(0);
  const int time_axis = resolve_axis(op.options.scalar<int32_t>(0), rank);
  const auto along = [&](ValueId list, int axis) {
    Shape sizes = Shape::filled(rank, 1);
    sizes[axis] = -1;
    return reshape_to(builder, list, sizes);
  };
  const ValueId times = along(count_up(builder, dimension(builder, x, time_axis)), time_axis);
  const ValueId lengths = along(as_list(builder, op.input(1)), resolve_axis(op.options.scalar<int32_t>(1), rank));
  op.set_output(reverse_sequences(builder, x, time_axis, times, lengths));
}

constexpr Mapping kMappings[] = {
    {"DYNAMIC_UPDATE_SLICE", map_update_slice},
    {"EMBEDDING_LOOKUP", map_embedding_lookup},
    {"GATHER", map_gather},
    {"GATHER_ND", map_gather_nd},
    {"MATRIX_DIAG", map_matrix_diag},
    {"MATRIX_SET_DIAG", map_matrix_set_diag},
    {"ONE_HOT", map_one_hot},
    {"REVERSE_SEQUENCE", map_reverse_sequence},
    {"SCATTER_ND", map_scatter_nd},
    {"SEGMENT_SUM", map_segments<ScatterReduction::kAdd>},
    {"SLICE", map_slice},
    {"SPARSE_TO_DENSE", map_sparse_to_dense},
    {"STRIDED_SLICE", map_strided_slice},
    {"UNIQUE", map_unique},
    {"UNSORTED_SEGMENT_MAX", map_segments<ScatterReduction::kMax>},
    {"UNSORTED_SEGMENT_MIN", map_segments<ScatterReduction::kMin>},
    {"UNSORTED_SEGMENT_PROD", map_segments<ScatterReduction::kMul>},
    {"UNSORTED_SEGMENT_SUM", map_segments<ScatterReduction::kAdd>},
    {"WHERE", map_where},
};

}  // namespace

std::span<const Mapping> indexing_mappings() { return kMappings; }

}  // namespace lanewise::tflite

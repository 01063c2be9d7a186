// Slices, gathers and scatters.

#include <bit>
#include <limits>

#include "formats/formulas.h"
#include "formats/tflite/mappings.h"
#include "ops/standard/ops.h"

namespace lanewise::tflite {
namespace {

using enum ElementType;

/// A size of -1 runs to the end of its axis.
void map_slice(const Operator& op, OpRef) {
  const Term starts = as_list(op.input(1));
  const Term sizes = as_list(op.input(2));
  const Term open = with_number(ops::Less, sizes, 0);
  const Term lengths = where(open, op.builder.ints({INT32_MAX}), sizes);
  op.set_output(emit(ops::Slice, {op.input(0), starts, starts + lengths}));
}

/// NumPy's indexing. Axes after an ellipsis are counted from the end, so the input's rank need not be known.
void map_strided_slice(const Operator& op, OpRef) {
  enum : uint8_t { kBeginMask, kEndMask, kEllipsisMask, kNewAxisMask, kShrinkMask, kEndIsOffset };
  TermBuilder& builder = op.builder;
  const std::vector<int64_t> strides = op.constant_ints(3);
  const auto count = static_cast<int>(strides.size());
  if (count > 2 * limits::kMaxRank) fail(ErrorCode::kLimitExceeded, "it has ", count, " indices");
  const auto mask = [&](int field) { return op.options.scalar<uint32_t>(field) & ((1U << count) - 1); };
  const auto has = [&](int field, int index) { return (mask(field) >> index & 1) != 0; };
  if (std::popcount(mask(kEllipsisMask)) > 1) fail(ErrorCode::kModelInvalid, "it has more than one ellipsis");
  const int ellipsis = std::countr_zero(mask(kEllipsisMask));
  const Term begins = as_list(op.input(1));
  Term ends = as_list(op.input(2));
  if (op.options.flag(kEndIsOffset)) ends = begins + ends;
  // The axis of the input that an index is for.
  const auto axis_of = [&](int index) {
    const uint32_t real = ~mask(kNewAxisMask) & ((1U << count) - 1);
    return index < ellipsis ? std::popcount(real & ((1U << index) - 1)) : -std::popcount(real >> index);
  };

  std::vector<Term> firsts;
  std::vector<Term> lasts;
  std::vector<int64_t> axes;
  std::vector<int64_t> steps;
  for (int i = 0; i < count; ++i) {
    if (i == ellipsis || has(kNewAxisMask, i) || has(kShrinkMask, i)) continue;
    if (has(kBeginMask, i) && has(kEndMask, i) && strides[i] == 1) continue;
    const bool rises = strides[i] > 0;
    firsts.push_back(has(kBeginMask, i) ? builder.ints({rises ? 0 : -1}) : slice(begins, 0, i, i + 1));
    Term last = has(kEndMask, i) ? builder.ints({rises ? INT64_MAX : INT64_MIN}) : slice(ends, 0, i, i + 1);
    if (!rises && !has(kBeginMask, i)) {
      // Going down from before the first element takes nothing, where the graph's Slice would start at that element.
      const Term lowest = emit(ops::Neg, {dim_of(op.input(0), axis_of(i))});
      last = where(emit(ops::Less, {firsts.back(), lowest}), builder.ints({0}), last);
    }
    lasts.push_back(last);
    axes.push_back(axis_of(i));
    steps.push_back(strides[i]);
  }
  Term x = op.input(0);
  if (!axes.empty()) {
    x = emit(ops::Slice, {x, concat(firsts, 0), concat(lasts, 0), builder.ints(axes), builder.ints(steps)});
  }

  int finished = 0;
  for (int i = 0; i < count; ++i) {
    if (i == ellipsis) continue;
    if (has(kNewAxisMask, i)) {
      x = unsqueeze(x, {i < ellipsis ? finished : axis_of(i) - 1});
    } else if (has(kShrinkMask, i)) {
      const Term position = has(kBeginMask, i) ? builder.scalar(kInt64, 0) : pick(begins, 0, i);
      x = emit(ops::Gather, {x, position}, {{attr::axis, i < ellipsis ? finished : axis_of(i)}});
      continue;
    }
    ++finished;
  }
  op.set_output(x);
}

void map_gather(const Operator& op, OpRef) {
  int64_t batch_dims = op.options.scalar<int32_t>(1);
  if (batch_dims < 0) batch_dims += op.rank(1);
  op.set_output(emit(ops::Gather, {op.input(0), op.input(1)},
                     {{attr::axis, op.options.scalar<int32_t>(0)}, {attr::batch_dims, batch_dims}}));
}

void map_gather_nd(const Operator& op, OpRef) { op.set_output(emit(ops::GatherND, {op.input(0), op.input(1)})); }

/// A quantized table stays so, and only the rows that are asked for become real.
void map_embedding_lookup(const Operator& op, OpRef) {
  const QuantizationPtr& quantization = op.input_info(1).quantization;
  const bool becomes_real = quantization && op.output_info().type == kFloat32;
  const bool has_row_scales = becomes_real && (!quantization->is_per_axis() || quantization->axis == 0);
  const Term table = op.output_info().type == kFloat32 && !has_row_scales ? op.real(1) : op.input(1);
  const Term rows = emit(ops::Gather, {table, op.input(0)});
  if (!has_row_scales) return op.set_output(rows);

  Shape shape = Shape::filled(op.rank(1), 1);
  shape[0] = std::ssize(quantization->scales);
  Term scales = op.builder.constant(Tensor::copy_of(kFloat32, shape, quantization->scales.data()));
  if (quantization->is_per_axis()) scales = emit(ops::Gather, {scales, op.input(0)});
  // The table is symmetric, and signed even where old files call it uint8.
  const Term signed_rows = rows.type() == kUint8 ? emit(ops::Bitcast, {rows}, {{attr::to, kInt8}}) : rows;
  op.set_output(cast(signed_rows, kFloat32) * scales);
}

void map_one_hot(const Operator& op, OpRef) {
  const int rank = op.rank(0) + 1;
  const int axis = resolve_axis(op.options.scalar<int32_t>(0), rank);
  Shape along = Shape::filled(rank, 1);
  along[axis] = 0;
  // Unlike the graph's OneHot, a negative index matches nothing.
  Term classes = count_to(op.input(1));
  if (axis + 1 < rank) classes = reshape_to(classes, along.slice(axis, rank));
  const Term indices = unsqueeze(cast(op.input(0), kInt64), {axis});
  op.set_output(where(emit(ops::Equal, {indices, classes}), op.input(2), op.input(3)));
}

void map_where(const Operator& op, OpRef) { op.set_output(transpose(emit(ops::NonZero, {op.input(0)}), {1, 0})); }

void map_unique(const Operator& op, OpRef) {
  const Term x = op.input(0);
  const std::vector<Term> outputs = emit_outputs(ops::Unique, {x}, 3, {{attr::sorted, false}});
  op.set_output(outputs[0], 0);
  op.set_output(outputs[2], 1);
}

void map_scatter_nd(const Operator& op, OpRef) {
  const ElementType type = op.input(1).type();
  const Term updates = type == kBool ? cast(op.input(1), kInt32) : op.input(1);
  const Term zeros = emit(ops::Expand, {updates.scalar(0), as_list(op.input(2))});
  const Term sums = emit(ops::ScatterND, {zeros, op.input(0), updates}, {{attr::reduction, ScatterReduction::kAdd}});
  op.set_output(cast(sums, type));
}

void map_sparse_to_dense(const Operator& op, OpRef) {
  const Term indices = op.rank(0) == 2 ? op.input(0) : reshape_to(op.input(0), {-1, 1});
  const Term background = emit(ops::Expand, {op.input(3), as_list(op.input(1))});
  const Term values = emit(ops::Expand, {op.input(2), dim_of(indices, 0)});
  op.set_output(emit(ops::ScatterND, {background, indices, values}));
}

template <ScatterReduction Reduction>
void map_segments(const Operator& op, OpRef) {
  using enum ScatterReduction;
  const Term x = op.input(0);
  const Term ids = cast(op.input(1), kInt64);
  const Term count = op.has_input(2) ? as_list(op.input(2)) : with_number(ops::Max, emit(ops::ReduceMax, {ids}) + 1, 0);

  const double largest = x.type() == kFloat32 ? std::numeric_limits<float>::max() : INT32_MAX;
  const double lowest = x.type() == kFloat32 ? -largest : INT32_MIN;
  const double neutral = Reduction == kAdd ? 0 : Reduction == kMul ? 1 : Reduction == kMin ? largest : lowest;
  // Negative ids are dropped: they go to an extra segment at the end.
  const Term sizes[] = {count + 1, emit(ops::Shape, {x}, {{attr::start, op.rank(1)}})};
  const Term start = emit(ops::Expand, {x.scalar(neutral), concat(sizes, 0)});
  const Term indices = unsqueeze(with_number(ops::Max, ids, -1), {-1});
  op.set_output(slice(emit(ops::ScatterND, {start, indices, x}, {{attr::reduction, Reduction}}), 0, 0, -1));
}

void map_update_slice(const Operator& op, OpRef) {
  op.set_output(emit(ops::UpdateSlice, {op.input(0), op.input(1), op.input(2)}));
}

Term on_diagonal(Term rows, Term columns) {
  return emit(ops::Equal, {unsqueeze(count_to(rows), {1}), count_to(columns)});
}

void map_matrix_diag(const Operator& op, OpRef) {
  const Term x = op.input(0);
  const Term size = dim_of(x, -1);
  op.set_output(where(on_diagonal(size, size), unsqueeze(x, {-1}), x.scalar(0)));
}

void map_matrix_set_diag(const Operator& op, OpRef) {
  TermBuilder& builder = op.builder;
  const Term x = op.input(0);
  const Term rows = dim_of(x, -2);
  const Term pads[] = {builder.ints({0}), rows - dim_of(op.input(1), -1)};
  const Term by_row = emit(ops::Pad, {op.input(1), concat(pads, 0), Term{}, builder.ints({-1})});
  const Term diagonal = on_diagonal(rows, dim_of(x, -1));
  op.set_output(where(diagonal, unsqueeze(by_row, {-1}), x));
}

void map_reverse_sequence(const Operator& op, OpRef) {
  const Term x = op.input(0);
  const int rank = op.rank(0);
  const int time_axis = resolve_axis(op.options.scalar<int32_t>(0), rank);
  const auto along = [&](Term list, int axis) {
    Shape sizes = Shape::filled(rank, 1);
    sizes[axis] = -1;
    return reshape_to(list, sizes);
  };
  const Term times = along(count_to(dim_of(x, time_axis)), time_axis);
  const Term lengths = along(as_list(op.input(1)), resolve_axis(op.options.scalar<int32_t>(1), rank));
  op.set_output(reverse_sequences(x, time_axis, times, lengths));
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

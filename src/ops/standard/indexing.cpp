// Operators that read or write elements at positions that a tensor gives.

#include <algorithm>

#include "ops/shape_rules.h"
#include "ops/standard/arithmetic.h"
#include "ops/standard/ops.h"
#include "ops/strided.h"

namespace lanewise {
namespace {

/// Checks that `data` and `indices` start with the same `batch_dims` axes, of which there may be `most`.
int batch_rank(const OpCall& call, int most) {
  const Shape& indices = call.input(1).shape;
  const int64_t asked = call.attributes()[attr::batch_dims];
  const int64_t rank = asked < 0 ? asked + indices.rank() : asked;
  if (rank < 0 || rank > most) {
    fail(ErrorCode::kShapeMismatch, "batch_dims is ", asked, ", but the data has dims ", call.input(0).shape,
         " and the indices ", indices);
  }
  const auto count = static_cast<int>(rank);
  expect_dims(indices.slice(0, count), call.input(0).shape.slice(0, count), "the batch of indices");
  return count;
}

void infer_gather(const OpCall& call) {
  const Shape& data = call.input(0).shape;
  const Shape& indices = call.input(1).shape;
  const int axis = axis_of(call, data, attr::axis);
  Shape shape = data.slice(0, axis);
  shape.append(indices.slice(batch_rank(call, std::min(axis, indices.rank())), indices.rank()));
  shape.append(data.slice(axis + 1, data.rank()));
  call.output().shape = shape;
}

void evaluate_gather(const OpCall& call) {
  const Tensor& data = call.input(0);
  const Tensor& indices = call.input(1);
  const Tensor& output = call.output();
  const int axis = axis_of(call, data.shape, attr::axis);
  const Lines lines(data.shape, axis);
  const auto batches = static_cast<size_t>(data.shape.count(0, batch_rank(call, axis)));
  const size_t count = indices.count() / batches;
  const size_t outer_per_batch = lines.outer / batches;
  for (size_t outer = 0; outer < lines.outer; ++outer) {
    const size_t first_index = outer / outer_per_batch * count;
    for (size_t i = 0; i < count; ++i) {
      const size_t index = resolve_index(indices.int_at(first_index + i), data.shape[axis]);
      copy_elements(data, (outer * lines.length + index) * lines.inner, output, (outer * count + i) * lines.inner,
                    lines.inner);
    }
  }
}

void check_element_indices(const OpCall& call) {
  const Shape& data = call.input(0).shape;
  const Shape& indices = call.input(1).shape;
  expect_rank(indices, data.rank(), "the index tensor");
  const int axis = axis_of(call, data, attr::axis);
  for (int i = 0; i < data.rank(); ++i) {
    if (i != axis && data[i] != kUnknownDim && indices[i] > data[i]) {
      fail(ErrorCode::kShapeMismatch, "the indices have dims ", indices, ", which reach past the data's ", data);
    }
  }
}

/// Gets a position among the picked elements, the position in the data that it stands for, and a length.
using Visit = FunctionRef<void(size_t picked, size_t position, size_t count)>;

void for_each_element(const OpCall& call, Visit visit) {
  const Shape& data = call.input(0).shape;
  const Tensor& indices = call.input(1);
  const int axis = axis_of(call, data, attr::axis);
  Shape strides = data.strides();
  const auto stride = static_cast<size_t>(strides[axis]);
  strides[axis] = 0;
  size_t picked = 0;
  for_each_run(indices.shape, {strides}, [&](const ElementRun* run) {
    for (size_t i = 0; i < run->count; ++i, ++picked) {
      visit(picked, run->first + i * run->step + resolve_index(indices.int_at(picked), data[axis]) * stride, 1);
    }
  });
}

int tuple_batch_rank(const OpCall& call) {
  expect_min_rank(call.input(1).shape, 1, "the index tensor");
  return batch_rank(call, std::min(call.input(0).rank(), call.input(1).rank() - 1));
}

/// The shape of what the index tuples of GatherND or ScatterND pick.
Shape picked_by_tuples(const OpCall& call) {
  const Shape& data = call.input(0).shape;
  const Shape& indices = call.input(1).shape;
  const int batch = tuple_batch_rank(call);
  if (indices.back() > data.rank() - batch) {
    fail(ErrorCode::kShapeMismatch, "each index has ", indices.back(), " entries, but the data has dims ", data);
  }
  Shape shape = indices.slice(0, indices.rank() - 1);
  shape.append(data.slice(batch + static_cast<int>(indices.back()), data.rank()));
  return shape;
}

void for_each_tuple(const OpCall& call, Visit visit) {
  const Shape& data = call.input(0).shape;
  const Tensor& indices = call.input(1);
  const int batch = tuple_batch_rank(call);
  const int end = batch + static_cast<int>(indices.shape.back());
  const auto length = static_cast<size_t>(data.count(end, data.rank()));
  const auto tuples = static_cast<size_t>(indices.shape.count(0, indices.rank() - 1));
  const auto per_batch = static_cast<size_t>(indices.shape.count(batch, indices.rank() - 1));
  for (size_t tuple = 0, entry = 0; tuple < tuples; ++tuple) {
    size_t position = tuple / per_batch;
    for (int axis = batch; axis < end; ++axis) {
      position = position * static_cast<size_t>(data[axis]) + resolve_index(indices.int_at(entry++), data[axis]);
    }
    visit(tuple * length, position * length, length);
  }
}

void gather_with(const OpCall& call, void (*for_each)(const OpCall&, Visit)) {
  for_each(call, [&](size_t picked, size_t position, size_t count) {
    copy_elements(call.input(0), position, call.output(), picked, count);
  });
}

void sketch_gather_nd(const Sketch& sketch) {
  const Value& indices = sketch.input(1);
  if (indices.rank() > 0 && indices.shape->back() != kUnknownDim) sketch_by_infer(sketch);
}

void infer_gather_elements(const OpCall& call) {
  check_element_indices(call);
  call.output().shape = call.input(1).shape;
}

/// Null for none.
const Arithmetic* reduction_of(const Attributes& attributes) {
  const Arithmetic* const reductions[] = {nullptr, &kAddition, &kMultiplication, &kMaximum, &kMinimum};
  return reductions[static_cast<size_t>(attributes[attr::reduction])];
}

void sketch_scatter(const Sketch& sketch) {
  expect_type_of_first(sketch, {2});
  reduction_of(sketch.attributes());
  sketch_like_input(sketch);
}

void infer_scatter_elements(const OpCall& call) {
  check_element_indices(call);
  expect_dims(&call.input(2), call.input(1).shape, "the update tensor");
  infer_like_input(call);
}

void infer_scatter_nd(const OpCall& call) {
  expect_dims(&call.input(2), picked_by_tuples(call), "the update tensor");
  infer_like_input(call);
}

void scatter_with(const OpCall& call, void (*for_each)(const OpCall&, Visit)) {
  const Arithmetic* reduction = reduction_of(call.attributes());
  const Tensor& updates = call.input(2);
  const Tensor& output = call.output();
  convert_elements(call.input(0), output);
  for_each(call, [&](size_t picked, size_t position, size_t count) {
    if (!reduction) return copy_elements(updates, picked, output, position, count);
    for (size_t i = 0; i < count; ++i) combine_one(*reduction, output, position + i, updates, picked + i);
  });
}

void sketch_one_hot(const Sketch& sketch) {
  sketch.output().type = sketch.input(2).type;
  const int rank = sketch.input(0).rank();
  sketch_with_rank(sketch, rank < 0 ? -1 : rank + 1);
}

void infer_one_hot(const OpCall& call) {
  expect_count(&call.input(1), 1, "the depth");
  expect_count(&call.input(2), 2, "the pair of values");
  Shape shape = call.input(0).shape;
  shape.insert(resolve_axis(call.attributes()[attr::line_axis], shape.rank() + 1), sizes_of(call.input(1))[0]);
  call.output().shape = shape;
}

void evaluate_one_hot(const OpCall& call) {
  const Tensor& output = call.output();
  const Lines lines(output.shape, axis_of(call, output.shape, attr::line_axis));
  const auto depth = static_cast<int64_t>(lines.length);
  fill_with(call.input(2), output);
  for (size_t line = 0; line < lines.count(); ++line) {
    const int64_t index = call.input(0).int_at(line);
    if (index < -depth || index >= depth) continue;
    copy_elements(call.input(2), 1, output, lines[line].first + resolve_index(index, depth) * lines.inner, 1);
  }
}

void infer_trilu(const OpCall& call) {
  expect_min_rank(call.input(0).shape, 2, "the input");
  infer_like_input(call);
}

void evaluate_trilu(const OpCall& call) {
  const Tensor& output = call.output();
  const int64_t columns = output.shape.back();
  const int64_t rows = output.shape[output.rank() - 2];
  const int64_t diagonal = std::clamp(int_of(call.optional(1), 0, "the diagonal"), -rows, columns);
  const bool upper = call.attributes()[attr::upper] != 0;
  std::fill_n(output.as<uint8_t>(), output.bytes(), 0);
  for (int64_t row = 0, count = output.shape.count() / columns; row < count; ++row) {
    const int64_t border = std::clamp<int64_t>(row % rows + diagonal + (upper ? 0 : 1), 0, columns);
    const auto first = static_cast<size_t>(row * columns + (upper ? border : 0));
    copy_elements(call.input(0), first, output, first, static_cast<size_t>(upper ? columns - border : border));
  }
}

constexpr OpDef indexing(OpRef op, int inputs, void (*sketch)(const Sketch&), void (*infer)(const OpCall&),
                         void (*evaluate)(const OpCall&), uint32_t value_inputs = 0) {
  return {op, inputs, inputs, 1, sketch, infer, evaluate, value_inputs};
}

constexpr OpDef kOps[] = {
    indexing(ops::Gather, 2, sketch_by_infer, infer_gather, evaluate_gather),
    indexing(ops::GatherElements, 2, sketch_by_infer, infer_gather_elements,
             [](const OpCall& call) { gather_with(call, for_each_element); }),
    indexing(
        ops::GatherND, 2, sketch_gather_nd, [](const OpCall& call) { call.output().shape = picked_by_tuples(call); },
        [](const OpCall& call) { gather_with(call, for_each_tuple); }),
    indexing(ops::ScatterElements, 3, sketch_scatter, infer_scatter_elements,
             [](const OpCall& call) { scatter_with(call, for_each_element); }),
    indexing(ops::ScatterND, 3, sketch_scatter, infer_scatter_nd,
             [](const OpCall& call) { scatter_with(call, for_each_tuple); }),
    indexing(ops::OneHot, 3, sketch_one_hot, infer_one_hot, evaluate_one_hot, 0b10),
    {.type = ops::Trilu,
     .max_inputs = 2,
     .sketch = sketch_like_input,
     .infer = infer_trilu,
     .evaluate = evaluate_trilu},
};

}  // namespace

std::span<const OpDef> indexing_ops() { return kOps; }

}  // namespace lanewise
